package main

import (
	"bytes"
	"context"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
)

// A linePattern is a regular expression, with a quick way to rule out most lines.
type linePattern struct {
	expression *regexp.Regexp
	// Every match holds this text, in lower case. Looking for it is many times quicker than matching.
	required []byte
}

func compilePattern(pattern string, caseSensitive bool) (linePattern, error) {
	pattern = withUnicodeWords(pattern)
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return linePattern{}, err
	}
	if !caseSensitive {
		pattern = "(?i)" + pattern
	}
	expression, err := regexp.Compile(pattern)
	return linePattern{expression, requiredText(tree)}, err
}

const wordCharacters = `\pL\pM\p{Nd}\p{Pc}`

var escapeOrClass = regexp.MustCompile(`\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\\\]])*\]`)

// withUnicodeWords lets \w match "é", as it does in ripgrep. In Go it stands for ASCII alone.
func withUnicodeWords(pattern string) string {
	return escapeOrClass.ReplaceAllStringFunc(pattern, func(piece string) string {
		switch piece {
		case `\w`:
			return "[" + wordCharacters + "]"
		case `\W`:
			return "[^" + wordCharacters + "]"
		}
		return strings.NewReplacer(`\\`, `\\`, `\w`, wordCharacters).Replace(piece)
	})
}

// Outside ASCII, a letter can have more than one lower case.
var asciiText = regexp.MustCompile(`[[:ascii:]]+`)

func requiredText(tree *syntax.Regexp) (longest []byte) {
	switch tree.Op {
	case syntax.OpLiteral:
		return bytes.ToLower(asciiText.Find([]byte(string(tree.Rune))))
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range tree.Sub {
			if text := requiredText(part); len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}

func (p linePattern) matches(ctx context.Context, line []byte) bool {
	if !bytes.Contains(bytes.ToLower(line), p.required) {
		return false
	}
	if len(line) <= headBytes {
		return p.expression.Match(line)
	}
	return p.expression.MatchReader(stoppable{ctx, bytes.NewReader(line)}) && ctx.Err() == nil
}

// A stoppable ends with its context, because one very long line could outlast the time limit.
type stoppable struct {
	ctx  context.Context
	text io.RuneReader
}

func (s stoppable) ReadRune() (rune, int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, 0, err
	}
	return s.text.ReadRune()
}
