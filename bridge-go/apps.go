// The raw facts about what runs on this machine, as habitat/machines/apps/table.ts describes them.
// No process's environment is read. Of a process outside the served folders, little but a name is told.
package main

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	system             = procFolder("/proc")
	ticksASecond       = 100
	longestCommandLine = 4096
	mostDescriptors    = 4096
	longestProbe       = 20 * time.Second
)

var systemdCgroup = regexp.MustCompile(`(?m)^\d+:(?:name=systemd)?:(/.+)$`)

// facts are for a program, so their text does not repeat them.
type facts struct{}

func (facts) text() string { return "" }

type runningProcess struct {
	Pid         int      `json:"pid"`
	Parent      int      `json:"parent"`
	Group       int      `json:"group"`
	IsOwn       bool     `json:"isOwn"`
	AgeSeconds  int      `json:"ageSeconds"`
	MemoryBytes int      `json:"memoryBytes"`
	Args        []string `json:"args"`
	Program     string   `json:"program,omitempty"`
	Folder      string   `json:"folder,omitempty"`
	Cgroup      string   `json:"cgroup,omitempty"`
	Streams     []string `json:"streams,omitempty"`
	Files       []string `json:"files,omitempty"`
	Addresses   []string `json:"addresses,omitempty"`
}

type processesInput struct {
	Detailed bool     `json:"detailed,omitempty" jsonschema:"add ports and open files"`
	Under    []string `json:"under,omitempty" jsonschema:"look only at processes that work in these folders"`
}

type processList struct {
	facts
	Processes   []runningProcess `json:"processes"`
	Self        int              `json:"self"`
	IsRoot      bool             `json:"isRoot"`
	HidesOthers bool             `json:"hidesOthers"`
}

func (b *bridge) listProcesses(_ context.Context, in processesInput) (processList, error) {
	entries, err := os.ReadDir(string(system))
	list := processList{
		Processes: []runningProcess{}, Self: os.Getpid(), IsRoot: os.Getuid() == 0, HidesOthers: system.stat("1") == nil,
	}
	var sockets map[string]string
	if in.Detailed {
		sockets = system.listeningSockets()
	}

	for _, entry := range entries {
		pid := entry.Name()
		if number(pid) == 0 {
			continue
		}
		folder := system.link(pid, "cwd")
		if len(in.Under) > 0 && !slices.ContainsFunc(in.Under, func(one string) bool { return holds(one, folder) }) {
			continue
		}
		process, isListed := system.describe(pid)
		if !isListed {
			continue
		}
		if b.serves(folder) || b.serves(process.Program) || slices.ContainsFunc(process.Args, b.serves) || b.serves("/") {
			if in.Detailed {
				process.Files, process.Addresses = system.openedBy(pid, sockets)
			}
		} else if !strings.HasPrefix(process.Args[0], "PM2 ") {
			name, _, _ := strings.Cut(process.Args[0], " ")
			process.Args, process.Program, process.Streams = []string{name}, "", nil
			process.Folder = folder[:min(1, len(folder))]
		}
		list.Processes = append(list.Processes, process)
	}
	return list, err
}

func (b *bridge) serves(path string) bool {
	return slices.ContainsFunc(b.files.roots, func(root *os.Root) bool { return holds(root.Name(), path) })
}

func holds(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// describe leaves out the kernel's own processes, and those in a container or a sandbox.
func (p procFolder) describe(pid string) (runningProcess, bool) {
	stat, line := p.stat(pid), strings.TrimRight(p.read(pid, "cmdline"), "\x00")
	namespace := p.link(pid, "ns/pid")
	info, err := os.Stat(filepath.Join(string(p), pid))
	if err != nil || stat == nil || line == "" || (namespace != "" && namespace != p.link("self/ns/pid")) {
		return runningProcess{}, false
	}

	uptime, _, _ := strings.Cut(p.read("uptime"), ".")
	process := runningProcess{
		Pid: number(pid), Parent: number(stat[1]), Group: number(stat[2]),
		IsOwn:       int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid(),
		AgeSeconds:  number(uptime) - number(stat[19])/ticksASecond,
		MemoryBytes: number(stat[21]) * os.Getpagesize(),
		Args:        strings.Split(line[:min(len(line), longestCommandLine)], "\x00"),
		Program:     p.link(pid, "exe"),
		Folder:      p.link(pid, "cwd"),
	}
	if process.Folder != "" {
		process.Streams = []string{p.link(pid, "fd/0"), p.link(pid, "fd/1"), p.link(pid, "fd/2")}
	}
	if cgroup := p.cgroupOf(pid); cgroup != p.cgroupOf("self") {
		process.Cgroup = cgroup
	}
	return process, true
}

// stat gives the fields after a process's name, or nil once it has ended, even if nobody has reaped it.
func (p procFolder) stat(pid string) []string {
	stat := p.read(pid, "stat")
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	if len(fields) < 22 || fields[0] == "Z" {
		return nil
	}
	return fields
}

func (p procFolder) cgroupOf(pid string) string {
	if match := systemdCgroup.FindStringSubmatch(p.read(pid, "cgroup")); match != nil {
		return match[1]
	}
	return ""
}

func (p procFolder) openedBy(pid string, sockets map[string]string) (files, addresses []string) {
	entries, _ := os.ReadDir(filepath.Join(string(p), pid, "fd"))
	for _, entry := range entries[:min(len(entries), mostDescriptors)] {
		target := p.link(pid, "fd", entry.Name())
		if address, listens := sockets[target]; listens {
			addresses = append(addresses, address)
		}
		if number(entry.Name()) <= 2 || !filepath.IsAbs(target) {
			continue
		}
		// The link's own mode says how the file was opened.
		if info, err := entry.Info(); err == nil && info.Mode()&0o200 != 0 {
			files = append(files, target)
		}
	}
	return files, addresses
}

// listeningSockets gives addresses, by what a descriptor of their socket links to.
func (p procFolder) listeningSockets() map[string]string {
	sockets := map[string]string{}
	for line := range strings.Lines(p.read("net/tcp") + p.read("net/tcp6")) {
		row := strings.Fields(line)
		if len(row) < 10 || row[3] != "0A" {
			continue
		}
		// The kernel writes a host as 32-bit words in the machine's own byte order.
		hexHost, hexPort, _ := strings.Cut(row[1], ":")
		bytes, _ := hex.DecodeString(hexHost)
		for word := range slices.Chunk(bytes, 4) {
			slices.Reverse(word)
		}
		host, _ := netip.AddrFromSlice(bytes)
		port, _ := strconv.ParseUint(hexPort, 16, 16)
		sockets["socket:["+row[9]+"]"] = netip.AddrPortFrom(host, uint16(port)).String()
	}
	return sockets
}

// A process may end at any moment, and another user's shows only some of its files.
func (p procFolder) read(path ...string) string {
	content, _ := os.ReadFile(filepath.Join(string(p), filepath.Join(path...)))
	return string(content)
}

func (p procFolder) link(path ...string) string {
	target, _ := os.Readlink(filepath.Join(string(p), filepath.Join(path...)))
	return target
}

func number(text string) int {
	value, _ := strconv.Atoi(strings.TrimSpace(text))
	return value
}

type pulseInput struct {
	Pids []int `json:"pids"`
}

type pulse struct {
	facts
	Gone        []int  `json:"gone"`
	MemoryKills int    `json:"memoryKills"`
	Boot        string `json:"boot"`
}

func (b *bridge) takePulse(_ context.Context, in pulseInput) (pulse, error) {
	_, rest, _ := strings.Cut(system.read("vmstat"), "\noom_kill ")
	kills, _, _ := strings.Cut(rest, "\n")
	boot, _, _ := strings.Cut(system.read("sys/kernel/random/boot_id"), "-")
	isRunning := func(pid int) bool { return system.stat(strconv.Itoa(pid)) != nil }
	return pulse{Gone: slices.DeleteFunc(append([]int{}, in.Pids...), isRunning), MemoryKills: number(kills), Boot: boot}, nil
}

type locateInput struct {
	Paths []string `json:"paths"`
}

type checkoutPlace struct {
	Path     string `json:"path"`
	Checkout string `json:"checkout,omitempty"`
}

type checkoutPlaces struct {
	facts
	Places []*checkoutPlace `json:"places"`
}

func (b *bridge) locateCheckouts(_ context.Context, in locateInput) (checkoutPlaces, error) {
	places := make([]*checkoutPlace, len(in.Paths))
	for index, path := range in.Paths {
		at, err := b.files.locate(path)
		if err != nil {
			continue
		}
		places[index] = &checkoutPlace{Path: at.real}
		for folder := at.real; folder != "/" && b.serves(folder); folder = filepath.Dir(folder) {
			if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil {
				places[index].Checkout = folder
				break
			}
		}
	}
	return checkoutPlaces{Places: places}, nil
}

type probeInput struct {
	URL     string `json:"url" jsonschema:"an http:// URL on this machine's loopback"`
	Timeout int64  `json:"timeout,omitempty" jsonschema:"milliseconds: 20000 at most"`
}

type probeResult struct {
	Status int `json:"status"`
}

func (r probeResult) text() string { return fmt.Sprint("HTTP ", r.Status) }

// probe tells only the status. It uses no proxy and follows no redirect, so it stays on this machine.
func (b *bridge) probe(ctx context.Context, in probeInput) (probeResult, error) {
	timeout := min(cmp.Or(time.Duration(in.Timeout)*time.Millisecond, longestProbe), longestProbe)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, in.URL, nil)
	if err != nil || !isOwnURL(request.URL) {
		return probeResult{}, fail("INVALID_INPUT", "Give an http:// URL on localhost.")
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return probeResult{}, fail("NO_ANSWER", "%v", err)
	}
	response.Body.Close()
	return probeResult{response.StatusCode}, nil
}

func isOwnURL(target *url.URL) bool {
	address, _ := netip.ParseAddr(target.Hostname())
	return target.Scheme == "http" && (address.IsLoopback() || target.Hostname() == "localhost")
}
