package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyLoopbackMayGoWithoutAToken(t *testing.T) {
	for _, c := range []struct {
		flags, token string
		allowed      bool
	}{
		{"", testToken, true},
		{"", "", false},
		{"", "short", false},
		{"--no-auth", "", true},
		{"--no-auth --host ::1", "", true},
		{"--no-auth --host 0.0.0.0", testToken, false},
		{"--no-auth --host=", "", false},
		{"--host 0.0.0.0", "", false},
		{"--host 0.0.0.0", testToken, true},
	} {
		opts, err := parseOptions(strings.Fields(c.flags), c.token, io.Discard)
		must(t, err)
		if allowed := checkExposure(opts) == nil; allowed != c.allowed {
			t.Errorf("%q with token %q: allowed is %t", c.flags, c.token, allowed)
		}
	}
}

func TestATokenFileIsReadAsAnEditorSavesIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(path, []byte("\ufeff"+testToken+"\r\n"), 0o600))

	opts, err := parseOptions([]string{"--token-file", path}, "", io.Discard)
	must(t, err)
	equal(t, opts.token, testToken)
}

func TestStrangersAndBrowsersAreTurnedAway(t *testing.T) {
	guarded, open := startBridge(t), startBridge(t, "--no-auth")
	contains(t, guarded.address, "http://127.0.0.1:")

	for _, c := range []struct {
		server        *fixture
		header, value string
		status        int
	}{
		{guarded, "Authorization", "bearer " + testToken, 200},
		{guarded, "Authorization", "", 401},
		{guarded, "Authorization", "Bearer " + testToken + "x", 401},
		{guarded, "Origin", "https://page.example", 403},
		{guarded, "Host", "proxy.example", 200},
		{open, "Authorization", "", 200},
		{open, "Host", "rebound.example", 403},
		{open, "Origin", "http://localhost:1", 403},
		{open, "Origin", "null", 403},
		{open, "Sec-Fetch-Site", "cross-site", 403},
		{open, "Content-Type", "text/plain", 415},
	} {
		request := c.server.request(t.Context(), "bridge_health", object{})
		request.Header.Set(c.header, c.value)
		if c.header == "Host" {
			request.Host = c.value
		}
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		response.Body.Close()
		if response.StatusCode != c.status {
			t.Errorf("%s: %s gave %d, want %d", c.header, c.value, response.StatusCode, c.status)
		}
	}
}

func TestASocketIsPrivateAndReplacesADeadOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	dead, err := net.Listen("unix", path)
	must(t, err)
	dead.(*net.UnixListener).SetUnlinkOnClose(false)
	dead.Close()

	f := startBridge(t, "--socket", path)
	info, err := os.Stat(path)
	must(t, err)
	equal(t, info.Mode().Perm(), os.FileMode(0o600))
	if _, err := listenOnSocket(path); err == nil {
		t.Error("a second server took over a live socket")
	}

	f.address = "http://localhost/mcp"
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", path) }
	client := http.Client{Transport: &http.Transport{DialContext: dial}}
	response, err := client.Do(f.request(t.Context(), "bridge_health", object{}))
	must(t, err)
	response.Body.Close()
	equal(t, response.StatusCode, 200)
}

func TestAReadOnlyBridgeChangesNothing(t *testing.T) {
	f := startBridge(t, "--read-only")
	for tool, args := range map[string]object{
		"fs_write":   {"path": "README.md", "content": ""},
		"exec_run":   {"command": "rm README.md"},
		"git_clone":  {"repoUrl": f.outside},
		"git_commit": {"message": "Change"},
		"git_push":   {},
	} {
		equal(t, f.call(tool, args).Meta["code"], "BRIDGE_READ_ONLY")
	}
	equal(t, f.call("fs_read", object{"path": "README.md"}).text(), "# App\n")
	equal(t, f.call("bridge_health", object{}).Data["readOnly"], true)
}
