package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func TestStatusSaysHowOldItsDistanceIs(t *testing.T) {
	f := startBridge(t)
	git := func(folder string, args ...string) {
		t.Helper()
		command := exec.Command("git", append([]string{"-c", "user.name=A", "-c", "user.email=a@a.invalid"}, args...)...)
		command.Dir = filepath.Join(f.workspace, folder)
		command.Env = append(os.Environ(), "GIT_COMMITTER_DATE=2020-01-02T03:04:05Z")
		must(t, command.Run())
	}
	status := func() string { return f.call("git_status", object{"path": "copy"}).text() }

	git(".", "init", "origin")
	git("origin", "commit", "--allow-empty", "--message", "First")
	git(".", "clone", "origin", "copy")
	contains(t, status(), "as of the last fetch, at 2020-01-02T03:04:05Z")

	git("copy", "fetch")
	fetchHead := filepath.Join(f.workspace, "copy/.git/FETCH_HEAD")
	later := time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC)
	must(t, os.Chtimes(fetchHead, later, later))
	contains(t, status(), "at 2021-01-01T00:00:00Z")

	// A fetch that fails leaves the file empty.
	must(t, os.Truncate(fetchHead, 0))
	must(t, os.RemoveAll(filepath.Join(f.workspace, "copy/.git/logs")))
	contains(t, status(), "whose time is not known")
}
