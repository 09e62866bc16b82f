package main

// The memory cap of a sandbox. It counts the memory that all of the sandbox's processes really use.
// An rlimit cannot do that: it binds each process alone, and counts memory that is only reserved,
// which stops sanitizers and race detectors from starting at all.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	// About the most that one core can fill in a second. It decides how soon to look again.
	fastestGrowth = 2 << 30
	shortestPause = 20 * time.Millisecond
	longestPause  = time.Second
)

type memoryCap struct {
	bytes int64
	// Where the processes are listed: /proc, outside tests.
	proc procFolder
	self int
	kill func(pid int)
	log  *journal
	// The processes that it has ended, for as long as they take to go.
	dying map[int]bool

	mutex sync.Mutex
	// The sessions that it has ended, until a command's result tells of them.
	ended map[int]bool
	// The sessions of the commands that are running.
	running map[int]bool
}

// startMemoryCap watches until ctx ends. With no number of bytes, the cap is half of the machine.
func startMemoryCap(ctx context.Context, bytes int64, log *journal) (*memoryCap, error) {
	c := newMemoryCap(bytes, "/proc", os.Getpid(), log)
	if !c.isAlone() {
		return nil, errors.New("--max-memory needs a PID namespace of the bridge's own, as in a container")
	}
	// Should the machine run out first, the kernel then ends the sandbox, and not the app beside it.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	go func() {
		for ctx.Err() == nil {
			started := time.Now()
			headroom := c.bytes - c.enforce()
			pause := time.Duration(float64(headroom) / fastestGrowth / float64(runtime.NumCPU()) * float64(time.Second))
			// With thousands of processes, looking must not take up a core.
			time.Sleep(min(max(pause, shortestPause, 2*time.Since(started)), longestPause))
		}
	}()
	return c, nil
}

func newMemoryCap(bytes int64, proc procFolder, self int, log *journal) *memoryCap {
	if bytes == 0 {
		bytes = proc.fields("meminfo")["MemTotal"] / 2
	}
	return &memoryCap{
		bytes: bytes, proc: proc, self: self, log: log,
		kill:  func(pid int) { _ = syscall.Kill(pid, syscall.SIGKILL) },
		ended: map[int]bool{}, running: map[int]bool{}, dying: map[int]bool{},
	}
}

// isAlone says whether the bridge sees only itself and what started it. Then every process that
// comes later is the sandbox's, and the cap can end nobody else's.
func (c *memoryCap) isAlone() bool {
	processes := c.proc.processes()
	_, isListed := processes[c.self]
	c.dropOwn(processes)
	return isListed && len(processes) == 0
}

func (c *memoryCap) dropOwn(processes map[int]processInfo) {
	for pid := c.self; pid != 0; {
		parent := processes[pid].parent
		delete(processes, pid)
		pid = parent
	}
}

// enforce ends the largest commands until the rest fit, and returns the bytes that are in use.
func (c *memoryCap) enforce() int64 {
	processes := c.proc.processes()
	c.dropOwn(processes)
	for pid := range c.dying {
		_, c.dying[pid] = processes[pid]
		delete(processes, pid)
	}
	maps.DeleteFunc(c.dying, func(_ int, isListed bool) bool { return !isListed })

	var total int64
	for _, process := range processes {
		total += process.bytes
	}
	if total <= c.bytes {
		return total
	}

	// That sum counts a page once for each forked worker that shares it, so now look closely.
	total = 0
	bytes, members := map[int]int64{}, map[int][]int{}
	for pid := range processes {
		session, share := commandOf(pid, processes), c.proc.shareOf(pid)
		bytes[session] += share
		members[session] = append(members[session], pid)
		total += share
	}

	for total > c.bytes {
		largest := -1
		for session := range bytes {
			if bytes[session] > bytes[largest] {
				largest = session
			}
		}
		c.end(largest, members[largest])
		total -= bytes[largest]
		delete(bytes, largest)
	}
	// What was ended may have started more in the meantime.
	return c.bytes
}

// commandOf gives the session of the command that a process stems from.
func commandOf(pid int, processes map[int]processInfo) int {
	process := processes[pid]
	for range len(processes) {
		parent, isListed := processes[process.parent]
		if !isListed {
			break
		}
		process = parent
	}
	return process.session
}

func (c *memoryCap) end(session int, pids []int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.ended[session] = true
	// The command's shell goes first, or it would go on to its next line.
	if c.running[session] {
		c.kill(-session)
	}
	for _, pid := range pids {
		c.kill(pid)
		c.dying[pid] = true
	}
	c.log.add("warn", "the memory cap of %s ended %d processes", c.size(), len(pids))
}

// follow notes that a command has started. The function that it returns is called at the command's
// end, and adds to the result what the cap has done.
func (c *memoryCap) follow(session int) func(*commandResult) {
	if c == nil {
		return func(*commandResult) {}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.running[session] = true

	return func(result *commandResult) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		delete(c.running, session)

		victim := ""
		result.OutOfMemory = c.ended[session] && result.ExitCode != 0
		for ended := range c.ended {
			if !c.running[ended] {
				victim = "a process in the background"
				delete(c.ended, ended)
			}
		}
		if result.OutOfMemory {
			victim = "this command"
		}
		if victim != "" {
			result.Stderr += fmt.Sprintf("\nThe sandbox's memory cap of %s ended %s. If the work "+
				"really needs more, the owner can raise the project's sandboxMemory.\n", c.size(), victim)
		}
	}
}

func (c *memoryCap) size() string {
	if c.bytes < 1<<30 {
		return fmt.Sprintf("%d MB", c.bytes>>20)
	}
	return strconv.FormatFloat(float64(c.bytes*10>>30)/10, 'f', -1, 64) + " GB"
}
