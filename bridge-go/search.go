// fs_search finds what ripgrep would find, on a machine that lacks it or may run no command.
package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	searchTimeout  = 30 * time.Second
	defaultMatches = 100
	mostMatches    = 5000
	longestPattern = 16 << 10
	longestLine    = 16 << 20
	// A file with a NUL this near its start is binary.
	headBytes = 64 << 10
)

type searchInput struct {
	Pattern       string   `json:"pattern" jsonschema:"a regular expression, in Go's syntax"`
	Folder        string   `json:"folder,omitempty" jsonschema:"the project's folder. Default: the workspace"`
	Path          string   `json:"path,omitempty" jsonschema:"a file or folder in it, searched even if git ignores it"`
	CaseSensitive bool     `json:"caseSensitive,omitempty"`
	Names         []string `json:"names,omitempty" jsonschema:"globs such as *.go, of which a file's name has to match one"`
	MaxMatches    int      `json:"maxMatches,omitempty" jsonschema:"100 by default, 5000 at most"`
	MaxPerFile    int      `json:"maxPerFile,omitempty"`
}

type match struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Content string `json:"content"`
}

type found struct {
	Matches []match `json:"matches"`
	// Note says why the search did not see everything.
	Note string `json:"note,omitempty"`
}

func (f found) text() string {
	var text strings.Builder
	for _, m := range f.Matches {
		fmt.Fprintf(&text, "%s:%d:%s\n", m.File, m.Line, m.Content)
	}
	fmt.Fprintf(&text, "Matching lines: %d. %s", len(f.Matches), f.Note)
	return text.String()
}

// A search walks one folder. Its paths are relative to that folder, and no link is followed.
type search struct {
	searchInput
	found
	ctx     context.Context
	root    *os.Root
	pattern linePattern
	reader  *bufio.Reader
}

func (b *bridge) searchFiles(ctx context.Context, in searchInput) (found, error) {
	if in.MaxMatches < 0 || in.MaxMatches > mostMatches || len(in.Pattern) > longestPattern {
		return found{}, fail("INVALID_INPUT", "Ask for at most %d matches, of a pattern of at most %d bytes.", mostMatches, longestPattern)
	}
	if in.MaxMatches == 0 {
		in.MaxMatches = defaultMatches
	}
	pattern, err := compilePattern(in.Pattern, in.CaseSensitive)
	if err != nil {
		return found{}, fail("INVALID_INPUT", "%v\nThe pattern is a regular expression: escape ( [ { with \\.", err)
	}
	folder, err := b.files.locateFolder(in.Folder)
	if err != nil {
		return found{}, err
	}
	if !filepath.IsAbs(in.Path) {
		in.Path = filepath.Join(folder.real, in.Path)
	}
	at, info, err := b.files.stat(in.Path)
	if err != nil {
		return found{}, err
	}
	start, err := filepath.Rel(folder.real, at.real)
	if err != nil || !filepath.IsLocal(start) {
		return found{}, fail("OUTSIDE_ALLOWED_PATH", "%s is outside %s. Use a path in it.", at.asked, folder.asked)
	}
	if isSecret(at.real) {
		return found{}, fail("PERMISSION_DENIED", "%s may hold secrets, so it is not searched.", at.asked)
	}
	root, err := folder.root.OpenRoot(folder.relative)
	if err != nil {
		return found{}, explain(err, folder.asked)
	}
	defer root.Close()

	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	s := &search{in, found{Matches: []match{}}, ctx, root, pattern, bufio.NewReaderSize(nil, headBytes)}
	if info.IsDir() {
		err = s.walk(start, rulesAbove(root, start))
	} else {
		err = s.scan(start, true)
	}

	if ctx.Err() != nil {
		s.Note = "The search was stopped after 30 s. Narrow the path."
	} else if len(s.Matches) == in.MaxMatches {
		s.Note = "There are more matches. Narrow the search."
	}
	return s.found, explain(err, at.asked)
}

func (s *search) isOver() bool { return s.ctx.Err() != nil || len(s.Matches) == s.MaxMatches }

func (s *search) walk(folder string, above ignoreRules) error {
	entries, err := fs.ReadDir(s.root.FS(), folder)
	rules := above.enter(s.root, folder)

	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		var unread error
		switch {
		case s.isOver():
			return nil
		case strings.EqualFold(entry.Name(), ".git"), isSecret(path), rules.ignores(path, entry.IsDir()):
		case entry.IsDir():
			unread = s.walk(path, rules)
		case entry.Type().IsRegular() && s.wants(entry.Name()):
			unread = s.scan(path, false)
		}
		if unread != nil && !isMissing(unread) && codeOf(unread) != codeNotFound {
			s.Note = fmt.Sprintf("Some files could not be searched, such as %s.", path)
		}
	}
	return err
}

func (s *search) wants(name string) bool {
	return len(s.Names) == 0 || slices.ContainsFunc(s.Names, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, name)
	})
}

// scan passes over a binary file, unless the caller named it.
func (s *search) scan(path string, isNamed bool) error {
	file, _, err := place{root: s.root, relative: path, asked: path}.open(os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()

	s.reader.Reset(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if head, _ := s.reader.Peek(headBytes); !isNamed && bytes.IndexByte(head, 0) >= 0 {
		return nil
	}
	lines := bufio.NewScanner(s.reader)
	lines.Buffer(nil, longestLine)
	for number, count := 1, 0; !s.isOver() && lines.Scan(); number++ {
		if !s.pattern.matches(s.ctx, lines.Bytes()) {
			continue
		}
		s.Matches = append(s.Matches, match{path, number, fmt.Sprintf("%.1000s", lines.Bytes())})
		if count++; count == s.MaxPerFile {
			break
		}
	}
	return lines.Err()
}

// These are the commonest of the names in habitat/core/base/paths.ts. Jeeves drops the matches in
// the rarer ones when they reach it.
var (
	secretPath  = regexp.MustCompile(`(^|/)(\.(ssh|gnupg|aws|azure|kube|secrets)(/|$)|(\.env(rc|[._-][^/]*)?|\.(netrc|npmrc|pgpass|git-credentials)|secrets\.json|id_(rsa|dsa|ecdsa|ed25519))$)|\.(env|pem|key|p12|pfx|tfstate|tfvars)$`)
	exampleName = regexp.MustCompile(`(^|[/._-])(example|sample|template|dist)(\.(env|json|ya?ml|toml))?$`)
)

func isSecret(path string) bool {
	path = strings.ToLower(path)
	return secretPath.MatchString(path) && !exampleName.MatchString(path)
}
