package main

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const gitTimeout = 10 * time.Minute

var credentialsInURL = regexp.MustCompile(`://[^/@\s]+@`)

// git runs in a folder of the workspace, and never looks for a repository above it.
func (b *bridge) git(ctx context.Context, path string, args ...string) (string, error) {
	folder, err := b.files.locateFolder(path)
	if err != nil {
		return "", err
	}
	result, err := process{
		args:    append([]string{"git", "--no-optional-locks", "-c", "core.fsmonitor=false"}, args...),
		env:     []string{"GIT_TERMINAL_PROMPT=0", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(folder.root.Name())},
		folder:  folder.real,
		timeout: gitTimeout,
	}.run(ctx)
	if err == nil && result.ExitCode != 0 {
		err = fail("GIT_FAILED", "git failed: %s", credentialsInURL.ReplaceAllString(strings.TrimSpace(result.text()), "://"))
	}
	return strings.TrimRight(result.Stdout, "\n"), err
}

type confirmation struct {
	Message string `json:"message"`
	Commit  string `json:"commit"`
}

func (c confirmation) text() string { return c.Message + " " + c.Commit }

func (b *bridge) confirm(ctx context.Context, path, message string) (confirmation, error) {
	// An empty repository has no commit to name.
	commit, _ := b.git(ctx, path, "rev-parse", "--verify", "--quiet", "HEAD")
	return confirmation{message, commit}, nil
}

type cloneInput struct {
	RepoURL string `json:"repoUrl"`
	folderInput
}

func (b *bridge) gitClone(ctx context.Context, in cloneInput) (confirmation, error) {
	target, err := b.files.locate(in.Path)
	if err != nil {
		return confirmation{}, err
	}
	if _, err := b.git(ctx, "", "clone", "--quiet", "--depth=1", "--", in.RepoURL, target.real); err != nil {
		return confirmation{}, err
	}
	return b.confirm(ctx, in.Path, "Cloned into "+target.asked+" at")
}

type status struct {
	Branch  string   `json:"branch"`
	Changes []string `json:"changes"`
	// AsOf dates the "ahead" and "behind" in Branch, or the lack of them.
	AsOf string `json:"asOf,omitempty"`
}

func (s status) text() string {
	heading := "Git status of " + s.Branch
	if s.AsOf != "" {
		heading += " (ahead and behind are as of " + s.AsOf + ")"
	}
	return strings.Join(append([]string{heading + ":"}, s.Changes...), "\n")
}

func (b *bridge) gitStatus(ctx context.Context, in folderInput) (status, error) {
	output, err := b.git(ctx, in.Path, "status", "--porcelain", "--branch")
	lines := strings.Split(output, "\n")
	return status{strings.TrimPrefix(lines[0], "## "), lines[1:], b.asOf(ctx, in.Path)}, err
}

type commitInput struct {
	Message string `json:"message"`
	folderInput
}

func (b *bridge) gitCommit(ctx context.Context, in commitInput) (confirmation, error) {
	if _, err := b.git(ctx, in.Path, "add", "--all"); err != nil {
		return confirmation{}, err
	}

	args := []string{"commit", "--message", in.Message}
	if _, err := b.git(ctx, in.Path, "config", "user.email"); err != nil {
		args = append([]string{"-c", "user.name=Jeeves", "-c", "user.email=jeeves@localhost"}, args...)
	}
	if _, err := b.git(ctx, in.Path, args...); err != nil {
		return confirmation{}, err
	}
	return b.confirm(ctx, in.Path, "Committed")
}

func (b *bridge) gitPush(ctx context.Context, in folderInput) (confirmation, error) {
	if _, err := b.git(ctx, in.Path, "push", "--quiet", "origin", "HEAD"); err != nil {
		return confirmation{}, err
	}
	return b.confirm(ctx, in.Path, "Pushed")
}
