package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const testToken = "a-token-for-tests-0123456789"

type object = map[string]any

// A fixture is a running server, on a workspace that has a private folder beside it.
type fixture struct {
	t                  *testing.T
	address            string
	workspace, outside string
	stop               func()
}

func startBridge(t *testing.T, flags ...string) *fixture {
	t.Helper()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	base, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	f := &fixture{t: t, workspace: filepath.Join(base, "app"), outside: filepath.Join(base, "app-private")}
	f.write("README.md", "# App\n")
	f.write("../app-private/key", "private")

	opts, err := parseOptions(append([]string{"--workspace", f.workspace, "--port", "0"}, flags...), testToken, io.Discard)
	must(t, err)

	ctx, cancel := context.WithCancel(context.Background())
	announcement, stdout := io.Pipe()
	done := make(chan struct{})
	go func() {
		stdout.CloseWithError(serve(ctx, opts, stdout, io.Discard))
		close(done)
	}()
	f.stop = func() { cancel(); <-done }
	t.Cleanup(f.stop)

	line, err := bufio.NewReader(announcement).ReadString('\n')
	must(t, err)
	f.address = strings.TrimSpace(strings.TrimPrefix(line, "listening on"))
	return f
}

func (f *fixture) write(path, content string) {
	full := filepath.Join(f.workspace, path)
	must(f.t, os.MkdirAll(filepath.Dir(full), 0o755))
	must(f.t, os.WriteFile(full, []byte(content), 0o644))
}

func (f *fixture) read(path string) string {
	content, _ := os.ReadFile(filepath.Join(f.workspace, path))
	return string(content)
}

func (f *fixture) request(ctx context.Context, tool string, args object) *http.Request {
	body, _ := json.Marshal(object{
		"jsonrpc": "2.0", "id": 1, "method": "tools/call",
		"params": object{"name": tool, "arguments": args},
	})
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, f.address, bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "*/*")
	request.Header.Set("Authorization", "Bearer "+testToken)
	return request
}

type answer struct {
	Content []struct{ Text string }
	Data    object `json:"structuredContent"`
	Meta    object `json:"_meta"`
	IsError bool
}

func (a answer) text() string { return a.Content[0].Text }

func (f *fixture) call(tool string, args object) answer {
	f.t.Helper()
	response, err := http.DefaultClient.Do(f.request(f.t.Context(), tool, args))
	must(f.t, err)
	defer response.Body.Close()

	var body struct{ Result answer }
	must(f.t, json.NewDecoder(response.Body).Decode(&body))
	return body.Result
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q lacks %q", text, part)
	}
}

// eventually waits far longer than it should need to, because its limit only catches hangs.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}
