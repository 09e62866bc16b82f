package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func (f *fixture) filesFound(args object) string {
	f.t.Helper()
	var files []string
	for _, m := range f.call("fs_search", args).Data["matches"].([]any) {
		files = append(files, m.(object)["file"].(string))
	}
	return strings.Join(files, " ")
}

func TestSearchWorksReadOnlyAndReadsEverySavedForm(t *testing.T) {
	f := startBridge(t, "--read-only")
	f.write("a/crlf.txt", "one\r\nNeedle\r\n")
	f.write("a.txt", "\ufeffneedle")
	f.write("wide.txt", "\xff\xfen\x00e\x00e\x00d\x00l\x00e\x00")
	f.write("picture", "needle\n\x00")

	contains(t, f.call("fs_search", object{"pattern": "^needle$"}).text(),
		"a/crlf.txt:2:Needle\na.txt:1:needle\nwide.txt:1:needle\nMatching lines: 3.")
	equal(t, f.filesFound(object{"pattern": "Needle", "caseSensitive": true}), "a/crlf.txt")
	equal(t, f.filesFound(object{"pattern": "(absent)?nee(d|x)le", "names": []string{"w*.txt"}}), "wide.txt")
	equal(t, f.filesFound(object{"pattern": "needle", "path": "picture"}), "picture")
	equal(t, f.call("fs_search", object{"pattern": "a("}).Meta["code"], "INVALID_INPUT")
}

func TestSearchSkipsSecretsLinksAndPipes(t *testing.T) {
	f := startBridge(t)
	for _, name := range []string{".env", "web/.env.local", ".ssh/config", "tls.PEM", ".env.example", "web/a.txt"} {
		f.write(name, "private")
	}
	must(t, os.Symlink(f.outside, filepath.Join(f.workspace, "out")))
	must(t, os.Symlink(".env", filepath.Join(f.workspace, "settings")))
	must(t, syscall.Mkfifo(filepath.Join(f.workspace, ".ignore"), 0o600))

	equal(t, f.filesFound(object{"pattern": "private"}), ".env.example web/a.txt")
	for path, code := range map[string]string{
		".env": "PERMISSION_DENIED", "settings": "PERMISSION_DENIED", ".ignore": "NOT_A_FILE",
		"out": "OUTSIDE_ALLOWED_PATH", "../app-private": "OUTSIDE_ALLOWED_PATH", "none": codeNotFound,
	} {
		equal(t, f.call("fs_search", object{"pattern": "private", "path": path}).Meta["code"], code)
	}
	equal(t, f.call("fs_search", object{"pattern": ".", "folder": "web", "path": ".."}).Meta["code"], "OUTSIDE_ALLOWED_PATH")
}

func TestSearchSkipsWhatGitIgnoresUnlessItIsNamed(t *testing.T) {
	f := startBridge(t)
	f.write(".gitignore", "*.log\n!kept.log\n/top\nbuild/\ncache/**\n!cache/a\n")
	for _, name := range []string{"a.log", "kept.log", "top", "src/top", "src/build", "src/a.log", "build/a", "cache/a", "cache/b", "mine"} {
		f.write(name, "needle")
	}
	all := object{"pattern": "needle"}
	contains(t, f.filesFound(all), "a.log build/a")

	f.write(".git/info/exclude", "mine\n# needle")
	equal(t, f.filesFound(all), "cache/a kept.log src/build src/top")
	equal(t, f.filesFound(object{"pattern": "needle", "path": "build"}), "build/a")
	equal(t, f.filesFound(object{"pattern": "needle", "path": "src"}), "src/build src/top")
}

func TestSearchSaysWhenItDidNotSeeEverything(t *testing.T) {
	f := startBridge(t)
	f.write("a", strings.Repeat("needle\n", 200))
	f.write("b", strings.Repeat("é", 100_000)+"needle")
	f.write("c", strings.Repeat("x", longestLine+1))

	contains(t, f.call("fs_search", object{"pattern": "needle"}).text(), "Matching lines: 100. There are more")
	contains(t, f.call("fs_search", object{"pattern": "needle", "maxPerFile": 1}).text(),
		"\nb:1:"+strings.Repeat("é", 1000)+"\nMatching lines: 2. Some files could not be searched, such as c.")
	equal(t, f.call("fs_search", object{"pattern": ".", "maxMatches": mostMatches + 1}).Meta["code"], "INVALID_INPUT")
}

func TestSearchEndsWithItsTime(t *testing.T) {
	f := startBridge(t)
	files, err := openWorkspace(f.workspace, nil)
	must(t, err)
	defer files.close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	out, err := (&bridge{files: files}).searchFiles(ctx, searchInput{Pattern: "App"})
	must(t, err)
	contains(t, out.text(), "Matching lines: 0. The search was stopped")
}
