package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	remoteBranch = regexp.MustCompile(`^refs/remotes/([^/]+)/(.+)`)
	heardOfIt    = regexp.MustCompile(`@\{(\d+)\} (?:clone|fetch|pull|update by push)`)
)

// asOf says how old a branch's distance from its upstream is. It is empty when the branch follows
// no remote one.
func (b *bridge) asOf(ctx context.Context, path string) string {
	names, err := b.git(ctx, path, "rev-parse", "--absolute-git-dir", "@{upstream}", "--symbolic-full-name", "@{upstream}")
	lines := strings.Split(names, "\n")
	if err != nil || len(lines) != 3 {
		return ""
	}
	gitFolder, commit, ref := lines[0], lines[1], lines[2]
	match := remoteBranch.FindStringSubmatch(ref)
	if match == nil {
		return ""
	}

	latest := fetchedAt(gitFolder, commit, match[2])
	// A clone logs nothing for the branches that it brings, but only for the remote's HEAD.
	for _, name := range []string{ref, "refs/remotes/" + match[1] + "/HEAD"} {
		entry, _ := b.git(ctx, path, "log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%gd %gs", "-1", name, "--")
		if found := heardOfIt.FindStringSubmatch(entry); found != nil && (name == ref || strings.HasSuffix(found[0], "clone")) {
			seconds, _ := strconv.ParseInt(found[1], 10, 64)
			latest = max(latest, seconds)
		}
	}
	if latest == 0 {
		return "the last fetch, whose time is not known"
	}
	return "the last fetch, at " + time.Unix(latest, 0).UTC().Format(time.RFC3339)
}

// fetchedAt is the Unix time of FETCH_HEAD, or 0. A fetch that failed, or was of another branch,
// rewrites that file too, so it counts only if it names the upstream.
func fetchedAt(gitFolder, commit, branch string) int64 {
	path := filepath.Join(gitFolder, "FETCH_HEAD")
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return 0
	}
	content, _ := os.ReadFile(path)
	for _, line := range strings.Split(string(content), "\n") {
		if strings.HasPrefix(line, commit) && strings.Contains(line, "branch '"+branch+"' of") {
			return info.ModTime().Unix()
		}
	}
	return 0
}
