package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type bridge struct {
	files   *workspace
	policy  atomic.Pointer[policy]
	log     *journal
	started time.Time
	callers callers
	// Nil when memory has no cap.
	memory *memoryCap
}

// requestKey finds the HTTP request's own context inside a tool call.
type requestKey struct{}

func (b *bridge) handler() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "habitat-bridge", Version: "1.0.0"}, nil)

	addTool(b, server, "fs_read", reads, "Read a file, or a range of its bytes.", b.readFile)
	addTool(b, server, "fs_write", changes, "Write a file, creating its folders.", b.writeFile)
	addTool(b, server, "fs_list", reads, "List a folder.", b.listFolder)
	addTool(b, server, "fs_exists", reads, "Say whether a path exists.", b.pathExists)
	addTool(b, server, "fs_stat", reads, "Give a path's size, kind and time.", b.statPath)
	addTool(b, server, "fs_search", reads, "Search files for a regular expression.", b.searchFiles)
	addTool(b, server, "exec_run", changes, "Run a command with sh -c.", b.runCommand)
	addTool(b, server, "exec_read", reads, "Run git, journalctl, systemctl or docker, in a way that only reads.", b.runReader)
	addTool(b, server, "git_clone", changes, "Clone a repository's latest commit.", b.gitClone)
	addTool(b, server, "git_status", reads, "Show the branch and the changed files.", b.gitStatus)
	addTool(b, server, "git_commit", changes, "Stage everything and commit it.", b.gitCommit)
	addTool(b, server, "git_push", changes, "Push the current branch.", b.gitPush)
	addTool(b, server, "apps_list", reads, "List the running processes, without their environments.", b.listProcesses)
	addTool(b, server, "apps_pulse", reads, "Say which of some processes have ended.", b.takePulse)
	addTool(b, server, "apps_ask", reads, "Ask pm2, systemd or Docker about its apps.", b.askManager)
	addTool(b, server, "apps_locate", reads, "Say in which git checkouts some paths lie.", b.locateCheckouts)
	addTool(b, server, "apps_probe", reads, "Give the HTTP status of a URL on this machine's loopback.", b.probe)
	addTool(b, server, "machine_vitals", reads, "Say how full the disks and the memory are.", b.readVitals)
	addTool(b, server, "bridge_health", reads, "Check that the bridge works.", b.health)
	addTool(b, server, "bridge_round", reads, "Give the answers to standing questions that have changed.", b.takeRound)
	addTool(b, server, "bridge_logs", reads, "Show the bridge's latest log lines.", b.logs)

	// Together, these two options let a bare curl call a tool and pipe the answer to jq.
	streamable := mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true},
	)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		streamable.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, r.Context())))
	})
}

type effect bool

const (
	reads   effect = false
	changes effect = true
)

// A result is a tool's structured answer, which can also put itself into words.
type result interface{ text() string }

// addTool registers a handler. It logs each call, and builds the MCP result or failure.
func addTool[In any, Out result](
	b *bridge, server *mcp.Server, name string, effect effect, description string,
	handle func(context.Context, In) (Out, error),
) {
	tool := &mcp.Tool{
		Name:        name,
		Description: description,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: effect == reads},
	}

	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		// The SDK lets a handler outlive its request. A command should end when its caller leaves.
		if request, ok := ctx.Value(requestKey{}).(context.Context); ok {
			ctx = request
		}

		var out Out
		var err error
		if effect == changes {
			err = b.refusal(name, in)
		}
		if err == nil {
			out, err = handle(ctx, in)
		}

		if err != nil {
			// Watches ask about missing files all day.
			if codeOf(err) != codeNotFound {
				b.log.add("warn", "%s: %v", name, err)
			}
			return textResult(err.Error(), true, mcp.Meta{"code": codeOf(err)}), nil, nil
		}
		if effect == changes {
			b.log.add("info", "%s: %s", name, summaryOf(out))
		}
		return successOf(out), nil, nil
	})
}

func successOf(out result) *mcp.CallToolResult {
	command, isCommand := out.(commandResult)
	answer := textResult(out.text(), isCommand && command.ExitCode != 0, nil)
	answer.StructuredContent = out
	return answer
}

func textResult(text string, isError bool, meta mcp.Meta) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: isError, Meta: meta}
}

// summaryOf leaves out commands and their output, which can hold secrets.
func summaryOf(out result) string {
	if command, ok := out.(commandResult); ok {
		return fmt.Sprintf("exit code %d after %d ms", command.ExitCode, command.DurationMs)
	}
	return out.text()
}

const codeNotFound = "FILE_NOT_FOUND"

// A failure is an error with a code that a client can act on.
type failure struct{ code, message string }

func (f failure) Error() string { return f.message }

func fail(code, format string, args ...any) error {
	return failure{code, fmt.Sprintf(format, args...)}
}

func codeOf(err error) string {
	var known failure
	if errors.As(err, &known) {
		return known.code
	}
	return "BRIDGE_COMMAND_FAILED"
}
