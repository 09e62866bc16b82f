package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

const mostLinks = 40

// A workspace holds the folders that the file tools may use. The first is the project's.
type workspace struct {
	roots []*os.Root
	// The folders that have since taken the place of roots, by their path.
	successors sync.Map
}

// A place is a path that has been checked. It is opened through its root, so a link that is
// swapped in after the check cannot lead outside either.
type place struct {
	root     *os.Root
	relative string
	asked    string
	real     string
}

func openWorkspace(home string, allowed []string) (*workspace, error) {
	w := &workspace{}
	for _, folder := range append([]string{home}, allowed...) {
		root, err := openRoot(folder)
		if err != nil {
			w.close()
			return nil, fmt.Errorf("cannot serve %s: %w. Name a folder with --workspace or --allow", folder, err)
		}
		w.roots = append(w.roots, root)
	}
	return w, nil
}

func openRoot(folder string) (*os.Root, error) {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	real, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return nil, err
	}
	return os.OpenRoot(real)
}

func (w *workspace) home() string { return w.roots[0].Name() }

func (w *workspace) close() {
	for _, root := range w.roots {
		root.Close()
	}
}

// locate finds where a path leads, and refuses one that leaves the roots. It need not exist.
func (w *workspace) locate(path string) (place, error) {
	if strings.ContainsRune(path, 0) {
		return place{}, fail("INVALID_INPUT", "A path cannot hold a NUL.")
	}
	asked := filepath.Clean(path)
	if !filepath.IsAbs(asked) {
		asked = filepath.Join(w.home(), asked)
	}

	real, err := realPath(asked, 0)
	if err != nil {
		return place{}, explain(err, asked)
	}
	for _, root := range w.roots {
		if relative, err := filepath.Rel(root.Name(), real); err == nil && filepath.IsLocal(relative) {
			current, err := w.current(root)
			return place{current, relative, asked, real}, explain(err, asked)
		}
	}
	return place{}, fail("OUTSIDE_ALLOWED_PATH", "%s is outside %s. Use a path in it.", path, w.home())
}

// current is the folder that a root's path names now. An open root goes with its folder when a deploy
// moves that aside, and would go on serving the old files.
func (w *workspace) current(root *os.Root) (*os.Root, error) {
	named, err := os.Lstat(root.Name())
	if err != nil {
		return nil, err
	}
	if successor, has := w.successors.Load(root.Name()); has {
		root = successor.(*os.Root)
	}
	if isAt(root, named) {
		return root, nil
	}

	successor, err := os.OpenRoot(root.Name())
	if err != nil {
		return nil, err
	}
	// A link in the folder's place is not followed.
	if !isAt(successor, named) {
		successor.Close()
		return nil, fs.ErrNotExist
	}
	w.successors.Store(root.Name(), successor)
	return successor, nil
}

func isAt(root *os.Root, named fs.FileInfo) bool {
	opened, err := root.Stat(".")
	return err == nil && os.SameFile(opened, named)
}

// locateFolder is locate for a folder that has to exist.
func (w *workspace) locateFolder(path string) (place, error) {
	at, info, err := w.stat(path)
	if err == nil && !info.IsDir() {
		err = fail("NOT_A_DIRECTORY", "%s is not a folder. Check the path.", at.asked)
	}
	return at, err
}

func (w *workspace) stat(path string) (place, fs.FileInfo, error) {
	at, err := w.locate(path)
	if err != nil {
		return at, nil, err
	}
	info, err := at.root.Stat(at.relative)
	return at, info, explain(err, at.asked)
}

// open refuses anything but a plain file. Without O_NONBLOCK, a named pipe would wait for ever.
func (at place) open(flags int) (*os.File, fs.FileInfo, error) {
	file, err := at.root.OpenFile(at.relative, flags|syscall.O_NONBLOCK, 0o644)
	if err != nil {
		return nil, nil, explain(err, at.asked)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = explain(syscall.EISDIR, at.asked)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// realPath also follows a link to nowhere, because a write would follow it.
func realPath(path string, linksFollowed int) (string, error) {
	real, err := filepath.EvalSymlinks(path)
	if !isMissing(err) || linksFollowed > mostLinks {
		return real, err
	}

	parent, err := realPath(filepath.Dir(path), linksFollowed)
	if err != nil {
		return "", err
	}
	candidate := filepath.Join(parent, filepath.Base(path))
	target, err := os.Readlink(candidate)
	if err != nil {
		return candidate, nil
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(parent, target)
	}
	return realPath(filepath.Clean(target), linksFollowed+1)
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func explain(err error, path string) error {
	switch {
	case isMissing(err):
		return fail(codeNotFound, "%s does not exist. Check the path.", path)
	case errors.Is(err, syscall.EISDIR), errors.Is(err, syscall.ENXIO):
		return fail("NOT_A_FILE", "%s is not a plain file.", path)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fail("PERMISSION_DENIED", "The bridge may not use %s: %v.", path, err)
	}
	return err
}
