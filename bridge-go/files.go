package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"
)

const (
	defaultReadBytes = 1 << 20
	mostReadBytes    = 8 << 20
	mostEntries      = 200_000
)

type pathInput struct {
	Path string `json:"path" jsonschema:"absolute, or relative to the workspace"`
}

type folderInput struct {
	Path string `json:"path,omitempty" jsonschema:"default: the workspace"`
}

type readInput struct {
	pathInput
	Offset   int64  `json:"offset,omitempty" jsonschema:"the first byte, from 0"`
	Length   *int64 `json:"length,omitempty" jsonschema:"bytes to read: 1 MiB by default, 8 MiB at most"`
	Encoding string `json:"encoding,omitempty" jsonschema:"utf8 (the default) or base64"`
}

type fileContent struct {
	Path     string `json:"path"`
	RealPath string `json:"realPath"`
	Size     int64  `json:"size"`
	Offset   int64  `json:"offset"`
	Length   int64  `json:"length"`
	HasMore  bool   `json:"hasMore"`
	Binary   bool   `json:"binary"`
	Encoding string `json:"encoding"`
	Content  string `json:"content"`
}

func (f fileContent) text() string {
	switch {
	case f.Encoding == "base64":
		return fmt.Sprintf("%d bytes of %s are in structuredContent, as base64.", f.Length, f.Path)
	case f.Binary:
		return fmt.Sprintf("%s is a binary file of %d bytes. Read it with encoding base64.", f.Path, f.Size)
	case f.HasMore:
		return fmt.Sprintf("%s\n… the file has %d bytes. Go on from offset %d …", f.Content, f.Size, f.Offset+f.Length)
	}
	return f.Content
}

func (b *bridge) readFile(_ context.Context, in readInput) (fileContent, error) {
	length := int64(defaultReadBytes)
	if in.Length != nil {
		length = *in.Length
	}
	if in.Offset < 0 || length < 0 || length > mostReadBytes {
		return fileContent{}, fail("INVALID_INPUT", "Give an offset from 0, and a length of at most %d.", mostReadBytes)
	}
	isBase64, err := usesBase64(in.Encoding)
	if err != nil {
		return fileContent{}, err
	}

	at, err := b.files.locate(in.Path)
	if err != nil {
		return fileContent{}, err
	}
	file, info, err := at.open(os.O_RDONLY)
	if err != nil {
		return fileContent{}, err
	}
	defer file.Close()

	data := make([]byte, max(0, min(length, info.Size()-in.Offset)))
	count, err := file.ReadAt(data, in.Offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return fileContent{}, explain(err, at.asked)
	}
	data = data[:count]

	out := fileContent{Path: at.asked, RealPath: at.real, Size: info.Size(), Offset: in.Offset, Encoding: "utf8"}
	out.HasMore = in.Offset+int64(count) < info.Size()
	out.Binary = bytes.IndexByte(data, 0) >= 0
	if isBase64 {
		out.Encoding, out.Content = "base64", base64.StdEncoding.EncodeToString(data)
	} else if !out.Binary {
		if out.HasMore {
			data = withoutCutCharacter(data)
		}
		out.Content = string(data)
	}
	out.Length = int64(len(data))
	return out, nil
}

// withoutCutCharacter leaves a character that the range cuts in two for the next read.
func withoutCutCharacter(data []byte) []byte {
	for start := len(data) - 1; start > 0 && start > len(data)-utf8.UTFMax; start-- {
		if utf8.RuneStart(data[start]) && !utf8.FullRune(data[start:]) {
			return data[:start]
		}
	}
	return data
}

func usesBase64(encoding string) (bool, error) {
	if encoding != "" && encoding != "utf8" && encoding != "base64" {
		return false, fail("INVALID_INPUT", "The encoding is utf8 or base64, not %q.", encoding)
	}
	return encoding == "base64", nil
}

type writeInput struct {
	pathInput
	Content    string `json:"content"`
	Encoding   string `json:"encoding,omitempty" jsonschema:"utf8 (the default) or base64"`
	Append     bool   `json:"append,omitempty"`
	Executable bool   `json:"executable,omitempty"`
}

type written struct {
	Path  string `json:"path"`
	Bytes int    `json:"bytes"`
}

func (w written) text() string { return fmt.Sprintf("Wrote %d bytes to %s", w.Bytes, w.Path) }

func (b *bridge) writeFile(_ context.Context, in writeInput) (written, error) {
	data := []byte(in.Content)
	isBase64, err := usesBase64(in.Encoding)
	if err != nil {
		return written{}, err
	}
	if isBase64 {
		if data, err = base64.StdEncoding.DecodeString(in.Content); err != nil {
			return written{}, fail("INVALID_INPUT", "The content is not base64: %v.", err)
		}
	}

	at, err := b.files.locate(in.Path)
	if err != nil {
		return written{}, err
	}
	if err := at.root.MkdirAll(filepath.Dir(at.relative), 0o755); err != nil {
		return written{}, fmt.Errorf("cannot make the folder of %s: %w", at.asked, err)
	}

	mode := os.O_TRUNC
	if in.Append {
		mode = os.O_APPEND
	}
	file, info, err := at.open(os.O_WRONLY | os.O_CREATE | mode)
	if err != nil {
		return written{}, err
	}
	_, err = file.Write(data)
	if err == nil && in.Executable {
		err = file.Chmod(info.Mode() | 0o111)
	}
	return written{at.asked, len(data)}, errors.Join(err, file.Close())
}

type entry struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type listing struct {
	Path    string  `json:"path"`
	Entries []entry `json:"entries"`
}

func (l listing) text() string {
	lines := make([]string, len(l.Entries))
	for i, entry := range l.Entries {
		lines[i] = fmt.Sprintf("[%s] %s", strings.ToUpper(entry.Type[:1]), entry.Name)
	}
	return strings.Join(lines, "\n")
}

// listFolder calls a link to a folder a file, so that a walk cannot go in circles.
func (b *bridge) listFolder(_ context.Context, in folderInput) (listing, error) {
	at, err := b.files.locateFolder(in.Path)
	if err != nil {
		return listing{}, err
	}
	found, err := fs.ReadDir(at.root.FS(), at.relative)
	if err != nil {
		return listing{}, explain(err, at.asked)
	}
	if len(found) > mostEntries {
		return listing{}, fail("TOO_MANY_FILES", "%s has over %d entries. Name a file in it.", at.asked, mostEntries)
	}

	out := listing{Path: at.asked, Entries: make([]entry, len(found))}
	for i, item := range found {
		out.Entries[i] = entry{item.Name(), kindOf(item.IsDir())}
	}
	return out, nil
}

func kindOf(isDirectory bool) string {
	if isDirectory {
		return "directory"
	}
	return "file"
}

type existence struct {
	Path   string `json:"path"`
	Exists bool   `json:"exists"`
}

func (e existence) text() string { return fmt.Sprintf("Path exists: %t (%s)", e.Exists, e.Path) }

func (b *bridge) pathExists(_ context.Context, in pathInput) (existence, error) {
	at, _, err := b.files.stat(in.Path)
	if err != nil && codeOf(err) != codeNotFound {
		return existence{}, err
	}
	return existence{at.asked, err == nil}, nil
}

type fileInfo struct {
	Path        string    `json:"path"`
	RealPath    string    `json:"realPath"`
	Size        int64     `json:"size"`
	IsDirectory bool      `json:"isDirectory"`
	IsFile      bool      `json:"isFile"`
	Modified    time.Time `json:"modified"`
	// Identity stays with a file through a rename, which tells a rotated log from a new one.
	Identity string `json:"identity"`
}

func (f fileInfo) text() string {
	return fmt.Sprintf("%s: %d bytes, %s", f.Path, f.Size, kindOf(f.IsDirectory))
}

func (b *bridge) statPath(_ context.Context, in pathInput) (fileInfo, error) {
	at, info, err := b.files.stat(in.Path)
	if err != nil {
		return fileInfo{}, err
	}
	return fileInfo{
		Path:        at.asked,
		RealPath:    at.real,
		Size:        info.Size(),
		IsDirectory: info.IsDir(),
		IsFile:      info.Mode().IsRegular(),
		Modified:    info.ModTime().UTC(),
		Identity:    fmt.Sprint(info.Sys().(*syscall.Stat_t).Ino),
	}, nil
}
