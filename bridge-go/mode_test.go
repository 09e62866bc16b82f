package main

import (
	"io"
	"os/exec"
	"strings"
	"testing"
)

func TestALimitedBridgeRunsOnlyWhatWasNamed(t *testing.T) {
	f := startBridge(t, "--limited", "--command", "echo named")
	equal(t, f.call("exec_run", object{"command": "echo named"}).Data["stdout"], "named\n")
	equal(t, f.call("exec_run", object{"command": mergeOutput + "echo named"}).Data["stdout"], "named\n")

	for tool, args := range map[string]object{
		"exec_run":   {"command": "echo named; rm README.md"},
		"exec_read":  {"args": []string{"rm", "README.md"}},
		"fs_write":   {"path": "README.md", "content": ""},
		"git_clone":  {"repoUrl": f.outside},
		"git_commit": {"message": "Change"},
		"git_push":   {},
	} {
		equal(t, f.call(tool, args).Meta["code"], "BRIDGE_LIMITED")
	}
	equal(t, f.read("README.md"), "# App\n")
	equal(t, f.call("bridge_health", object{}).Data["mode"], "limited")
}

func TestGitReadsStayInTheWorkspace(t *testing.T) {
	f := startBridge(t, "--limited")
	read := func(args ...string) answer { return f.call("exec_read", object{"args": args}) }

	// A repository around the workspace is not the workspace's own.
	must(t, exec.Command("git", "init", "--quiet", f.workspace+"/..").Run())
	contains(t, read("git", "status").text(), "not a git repository")

	must(t, exec.Command("git", "init", "--quiet", f.workspace).Run())
	equal(t, read("git", "status", "--porcelain").Data["stdout"], "?? README.md\n")
	equal(t, read("git", "diff", "README.md", f.outside+"/key").Meta["code"], "BRIDGE_LIMITED")
}

func TestReadersTellReadingFromChanging(t *testing.T) {
	for line, want := range map[string]bool{
		"git log --format=%H -5 HEAD --":             true,
		"git -c filter.lfs.clean= diff --text":       true,
		"git config --get remote.origin.url":         true,
		"journalctl --unit=api --lines=5 --all":      true,
		"systemctl show --property=LoadState -- api": true,
		"docker logs --tail 5 api":                   true,
		"git":                                        false,
		"git checkout .":                             false,
		"git -c core.pager=x log":                    false,
		"git -C .. log":                              false,
		"git log --outp=file":                        false,
		"git show --ext-diff":                        false,
		"git diff a ../b":                            false,
		"git config user.name --get":                 false,
		"journalctl --vacuum-time=1s":                false,
		"systemctl show api":                         false,
		"systemctl restart api":                      false,
		"systemctl show --host=other":                false,
		"docker inspect api":                         false,
		"docker rm api":                              false,
	} {
		words := strings.Fields(line)
		if got := readers[words[0]](words[1:]); got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}

func TestModeFlagsThatClashAreRefused(t *testing.T) {
	for _, flags := range [][]string{{"--read-only", "--limited"}, {"--command", "true"}} {
		_, err := parseOptions(flags, testToken, io.Discard)
		if err == nil {
			t.Fatal("accepted", flags)
		}
		contains(t, err.Error(), "--limited")
	}
}
