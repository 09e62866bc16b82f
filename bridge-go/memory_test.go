package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A listed is a process in a made-up /proc, with sizes in MB.
type listed struct{ pid, parent, session, resident, share int }

// capOver has a cap of 100 MB, an init and a bridge. It notes whom it would end, and ends nobody.
func capOver(t *testing.T, processes ...listed) (*memoryCap, *[]int) {
	folder := t.TempDir()
	write := func(pid int, name, content string) {
		path := filepath.Join(folder, fmt.Sprint(pid), name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
	for _, p := range append(processes, listed{1, 0, 1, 1, 1}, listed{2, 1, 1, 500, 500}) {
		write(p.pid, "status", fmt.Sprintf("Name:\tx\nPPid:\t%d\nNSsid:\t%d\nRssAnon:\t%d kB\n", p.parent, p.session, p.resident<<10))
		write(p.pid, "smaps_rollup", fmt.Sprintf("Pss_Anon: %d kB\n", p.share<<10))
	}

	c, killed := newMemoryCap(100<<20, procFolder(folder), 2, &journal{out: io.Discard}), &[]int{}
	c.kill = func(pid int) {
		*killed = append(*killed, pid)
		slices.Sort(*killed)
	}
	return c, killed
}

func TestTheCapEndsTheLargestCommandWithAllThatItStarted(t *testing.T) {
	c, killed := capOver(t,
		listed{10, 2, 10, 50, 50},
		// The shell, a worker in a session of its own, and an orphan.
		listed{20, 2, 20, 1, 1}, listed{21, 20, 21, 30, 30}, listed{22, 1, 20, 30, 30},
	)
	tellSmall, tellLarge := c.follow(10), c.follow(20)
	c.enforce()

	small, large := commandResult{}, commandResult{ExitCode: -1}
	tellSmall(&small)
	tellLarge(&large)
	if !slices.Equal(*killed, []int{-20, 20, 21, 22}) || small != (commandResult{}) {
		t.Errorf("ended %v, and told the other command %+v", *killed, small)
	}
	if !large.OutOfMemory || !strings.Contains(large.Stderr, "memory cap of 100 MB ended this command") {
		t.Errorf("told the command %+v", large)
	}
}

func TestPagesThatWorkersShareCountOnce(t *testing.T) {
	c, killed := capOver(t, listed{10, 2, 10, 80, 30}, listed{11, 10, 10, 80, 30}, listed{12, 10, 10, 80, 30})
	if c.enforce(); len(*killed) > 0 {
		t.Errorf("ended %v", *killed)
	}
}

func TestTheNextResultTellsOnceOfABackgroundProcessThatWasEnded(t *testing.T) {
	c, _ := capOver(t, listed{11, 1, 10, 200, 200})
	c.enforce()

	var next, later commandResult
	c.follow(20)(&next)
	c.follow(30)(&later)
	if next.OutOfMemory || !strings.Contains(next.Stderr, "in the background") || later.Stderr != "" {
		t.Errorf("told %+v, then %+v", next, later)
	}
}

func TestTheCapIsOnlyForABridgeThatSeesNobodyElse(t *testing.T) {
	alone, _ := capOver(t)
	onAHost, _ := capOver(t, listed{7, 1, 7, 1, 1})
	if !alone.isAlone() || onAHost.isAlone() {
		t.Errorf("alone: %v, on a host: %v", alone.isAlone(), onAHost.isAlone())
	}
}
