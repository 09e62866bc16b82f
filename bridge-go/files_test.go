package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestFileToolsAnswerInTheirDocumentedWords(t *testing.T) {
	f := startBridge(t)
	path := filepath.Join(f.workspace, "docs/a.txt")

	equal(t, f.call("fs_write", object{"path": "docs/a.txt", "content": "é"}).text(), "Wrote 2 bytes to "+path)
	f.call("fs_write", object{"path": path, "content": "IQ==", "encoding": "base64", "append": true})
	equal(t, f.call("fs_read", object{"path": path}).text(), "é!")
	equal(t, f.call("fs_list", object{}).text(), "[F] README.md\n[D] docs")
	equal(t, f.call("fs_stat", object{"path": path}).text(), path+": 3 bytes, file")
	equal(t, f.call("fs_exists", object{"path": path}).text(), "Path exists: true ("+path+")")
	equal(t, f.call("fs_exists", object{"path": "README.md/no"}).Data["exists"], false)
}

func TestNoPathLeavesTheWorkspace(t *testing.T) {
	f := startBridge(t)
	for name, target := range map[string]string{
		"folder":   f.outside,
		"file":     "../app-private/key",
		"dangling": filepath.Join(f.outside, "new"),
	} {
		must(t, os.Symlink(target, filepath.Join(f.workspace, name)))
	}

	for _, path := range []string{"..", "../app-private/key", f.outside, "folder/key", "folder/a/b", "file", "dangling"} {
		for _, tool := range []string{"fs_read", "fs_list", "fs_stat", "fs_exists", "git_status"} {
			equal(t, f.call(tool, object{"path": path}).Meta["code"], "OUTSIDE_ALLOWED_PATH")
		}
		equal(t, f.call("fs_write", object{"path": path, "content": "x"}).Meta["code"], "OUTSIDE_ALLOWED_PATH")
		equal(t, f.call("exec_run", object{"command": "true", "cwd": path}).Meta["code"], "OUTSIDE_ALLOWED_PATH")
	}
	entries, _ := os.ReadDir(f.outside)
	equal(t, len(entries), 1)
	equal(t, f.read("../app-private/key"), "private")
}

func TestALinkMayLeadToAnAllowedFolder(t *testing.T) {
	logs := t.TempDir()
	must(t, os.WriteFile(filepath.Join(logs, "app.log"), []byte("line"), 0o644))
	f := startBridge(t, "--allow", logs)
	must(t, os.Symlink(logs, filepath.Join(f.workspace, "logs")))

	equal(t, f.call("fs_read", object{"path": "logs/app.log"}).text(), "line")
}

func TestALargeFileIsReadInRangesThatCutNoCharacter(t *testing.T) {
	f := startBridge(t)
	f.write("large", strings.Repeat("☕", 400_000))

	first := f.call("fs_read", object{"path": "large"})
	contains(t, first.text(), "☕\n… the file has 1200000 bytes. Go on from offset 1048575 …")
	rest := f.call("fs_read", object{"path": "large", "offset": first.Data["length"]})
	equal(t, rest.Data["hasMore"], false)
	equal(t, first.Data["content"].(string)+rest.text() == f.read("large"), true)
	equal(t, f.call("fs_read", object{"path": "large", "offset": 1 << 40}).text(), "")
}

func TestWhatIsNotTextIsNamedAndNotReturned(t *testing.T) {
	f := startBridge(t)
	f.write("image", "\x89PNG\x00\x01")
	must(t, syscall.Mkfifo(filepath.Join(f.workspace, "pipe"), 0o644))
	must(t, os.Symlink("loop", filepath.Join(f.workspace, "loop")))

	contains(t, f.call("fs_read", object{"path": "image"}).text(), "is a binary file of 6 bytes")
	equal(t, f.call("fs_read", object{"path": "image", "encoding": "base64"}).Data["content"], "iVBORwAB")
	equal(t, f.call("fs_read", object{"path": "pipe"}).Meta["code"], "NOT_A_FILE")
	equal(t, f.call("fs_write", object{"path": "pipe", "content": "x"}).Meta["code"], "NOT_A_FILE")
	equal(t, f.call("fs_read", object{"path": "loop"}).IsError, true)
}

func TestBadInputIsRefused(t *testing.T) {
	f := startBridge(t)
	for _, c := range []struct {
		tool string
		args object
	}{
		{"fs_read", object{}},
		{"fs_read", object{"path": "a\x00b"}},
		{"fs_read", object{"path": "README.md", "offset": -1}},
		{"fs_read", object{"path": "README.md", "length": 1 << 30}},
		{"fs_write", object{"path": "README.md", "content": "!", "encoding": "base64"}},
		{"fs_write", object{"path": "README.md", "content": "", "encoding": "hex"}},
		{"exec_run", object{"command": " "}},
		{"exec_run", object{"command": strings.Repeat(":", 200_000)}},
		{"exec_run", object{"command": "true", "timeout": -1}},
		{"bridge_logs", object{"lines": -1}},
	} {
		if got := f.call(c.tool, c.args); !got.IsError || got.text() == "" {
			t.Errorf("%s took %.80v", c.tool, c.args)
		}
	}
	equal(t, f.read("README.md"), "# App\n")
}
