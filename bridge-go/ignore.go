package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// An ignoreRule is one line of an ignore file.
type ignoreRule struct {
	// The folder that it holds for, with a slash at its end. Empty for the top.
	prefix, glob           string
	negated, isOnlyFolders bool
}

// ignoreRules are those in force in a folder. The last that matches decides, and as in ripgrep,
// those of .ignore and .rgignore overrule git's, which count only in a repository.
type ignoreRules struct {
	git, own     []ignoreRule
	inRepository bool
}

// rulesAbove gathers the rules from the root down to the parent of `start`.
func rulesAbove(root *os.Root, start string) (rules ignoreRules) {
	if start != "." {
		parent := filepath.Dir(start)
		return rulesAbove(root, parent).enter(root, parent)
	}
	for folder := root.Name(); !rules.inRepository && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		_, err := os.Lstat(filepath.Join(folder, ".git"))
		rules.inRepository = err == nil
	}
	return rules
}

func (r ignoreRules) enter(root *os.Root, folder string) ignoreRules {
	// A repository inside another starts afresh.
	if _, err := root.Lstat(filepath.Join(folder, ".git")); err == nil {
		r.git, r.inRepository = readRules(root, folder, ".git/info/exclude"), true
	}
	if r.inRepository {
		r.git = slices.Concat(r.git, readRules(root, folder, ".gitignore"))
	}
	r.own = slices.Concat(r.own, readRules(root, folder, ".ignore"), readRules(root, folder, ".rgignore"))
	return r
}

func (r ignoreRules) ignores(path string, isFolder bool) bool {
	for _, rules := range [][]ignoreRule{r.own, r.git} {
		for _, rule := range slices.Backward(rules) {
			if (isFolder || !rule.isOnlyFolders) && doublestar.MatchUnvalidated(rule.glob, path[len(rule.prefix):]) {
				return !rule.negated
			}
		}
	}
	return false
}

func readRules(root *os.Root, folder, name string) (rules []ignoreRule) {
	file, _, err := place{root: root, relative: filepath.Join(folder, name)}.open(os.O_RDONLY)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, defaultReadBytes))

	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if line = strings.TrimRight(line, " \r\n"); line == "" || line[0] == '#' {
			continue
		}
		rule := ignoreRule{prefix: strings.TrimPrefix(folder+"/", "./")}
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.isOnlyFolders = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		} else if strings.HasSuffix(line, "/**") {
			// That stands for what is in a folder, and not for the folder itself.
			line += "/*"
		}
		rule.glob = strings.TrimPrefix(line, "/")
		rules = append(rules, rule)
	}
	return rules
}
