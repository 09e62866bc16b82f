package main

import (
	"context"
	"net/http"
	"os/exec"
	"strings"
	"testing"
)

// withChild starts a child, notes its id, and waits for it.
const withChild = "sleep 600 & echo $! >child; wait"

// hasEnded counts a process that nobody has reaped yet as ended.
func (f *fixture) hasEnded(pidFile string) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(f.read(pidFile))).Output()
	return len(state) == 0 || state[0] == 'Z'
}

func TestACommandReportsItsStreamsAndItsExitCode(t *testing.T) {
	got := startBridge(t).call("exec_run", object{"command": `cat; printf 'out\377'; echo err >&2; exit 3`})

	equal(t, got.Data["stdout"], "out\ufffd")
	equal(t, got.Data["stderr"], "err\n")
	equal(t, got.Data["exitCode"], 3.0)
	equal(t, got.IsError, true)
	contains(t, got.text(), "Exit code 3.")
}

func TestLongOutputKeepsItsHeadAndItsTail(t *testing.T) {
	got := startBridge(t).call("exec_run", object{"command": "seq 1000000", "maxOutputBytes": 16})

	equal(t, got.Data["stdout"], "1\n2\n3\n4\n\n… 6888880 bytes left out …\n1000000\n")
	equal(t, got.Data["truncated"], true)
}

func TestTheWholeProcessGroupEnds(t *testing.T) {
	t.Run("on a timeout", func(t *testing.T) {
		f := startBridge(t)
		// On a busy machine, a short timeout can come before the child has started.
		for timeout := 100; f.read("child") == ""; timeout *= 2 {
			got := f.call("exec_run", object{"command": withChild, "timeout": timeout})
			equal(t, got.Data["timedOut"], true)
			equal(t, got.Data["durationMs"].(float64) >= float64(timeout)/2, true)
		}
		eventually(t, "the child ends", func() bool { return f.hasEnded("child") })
	})

	for _, cause := range []string{"when the caller leaves", "when the server stops"} {
		t.Run(cause, func(t *testing.T) {
			f := startBridge(t)
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			go http.DefaultClient.Do(f.request(ctx, "exec_run", object{"command": withChild, "timeout": 600_000}))
			eventually(t, "the child starts", func() bool { return f.read("child") != "" })
			equal(t, f.hasEnded("child"), false)

			if cause == "when the caller leaves" {
				leave()
			} else {
				f.stop()
			}
			eventually(t, "the child ends", func() bool { return f.hasEnded("child") })
		})
	}
}

func TestACommandReturnsWhenItsShellExitsAndItsChildLivesOn(t *testing.T) {
	f := startBridge(t)
	daemon := "(until [ -e go ] || [ ! -e README.md ]; do sleep 0.02; done; echo late; echo alive >after) & echo early"
	got := f.call("exec_run", object{"command": daemon})
	equal(t, got.Data["stdout"], "early\n")
	equal(t, got.Data["timedOut"], false)

	f.write("go", "")
	eventually(t, "the child survives a write", func() bool { return f.read("after") == "alive\n" })
}

func TestTheLogHasOutcomesAndNoCommands(t *testing.T) {
	f := startBridge(t)
	f.call("exec_run", object{"command": "echo hunter2"})

	log := f.call("bridge_logs", object{"lines": 1}).text()
	contains(t, log, "] info: exec_run: exit code 0")
	equal(t, strings.Contains(log, "hunter2") || strings.Contains(log, "\n"), false)
}

func TestGitToolsCarryAChangeToTheRemote(t *testing.T) {
	f := startBridge(t)
	run := func(command string) string { return f.call("exec_run", object{"command": command}).text() }
	run("git init -q --bare -b main origin.git")

	equal(t, f.call("git_clone", object{"repoUrl": "origin.git", "path": "copy"}).IsError, false)
	f.write("copy/new", "")
	contains(t, f.call("git_status", object{"path": "copy"}).text(), "\n?? new")
	commit := f.call("git_commit", object{"path": "copy", "message": "--amend is just a word"}).Data["commit"]
	equal(t, f.call("git_push", object{"path": "copy"}).Data["commit"], commit)
	equal(t, run("git -C origin.git log --all --format=%s"), "--amend is just a word\n")

	contains(t, f.call("git_commit", object{"path": "copy", "message": "Again"}).text(), "nothing to commit")
	equal(t, f.call("git_clone", object{"repoUrl": "--upload-pack=touch ran", "path": "x"}).Meta["code"], "GIT_FAILED")
}

func TestGitFindsNoRepositoryAboveTheWorkspace(t *testing.T) {
	f := startBridge(t)
	f.call("exec_run", object{"command": "git init -q .."})
	contains(t, f.call("git_status", object{}).text(), "not a git repository")
}
