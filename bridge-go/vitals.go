// How full this machine's disks and memory are, as habitat/machines/vitals.ts describes it.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

var (
	writableDisk    = regexp.MustCompile(`(?m)^(\S+) (\S+) (?:ext[234]|xfs|btrfs|zfs|f2fs|bcachefs) rw\b`)
	mountEscapes    = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	memoryTotal     = regexp.MustCompile(`(?m)^MemTotal: +(\d+)`)
	memoryAvailable = regexp.MustCompile(`(?m)^MemAvailable: +(\d+)`)
	memoryStalled   = regexp.MustCompile(`^some .*avg60=([\d.]+)`)
)

type vitalsInput struct {
	Folders []string `json:"folders,omitempty" jsonschema:"their disks count too, whatever kind they are"`
	Under   []string `json:"under,omitempty" jsonschema:"look at nothing outside these folders"`
}

type vitals struct {
	facts
	Disks   []disk       `json:"disks"`
	Memory  *memoryState `json:"memory,omitempty"`
	Systemd []string     `json:"systemd"`
}

type disk struct {
	Mount  string `json:"mount"`
	Bytes  space  `json:"bytes"`
	Inodes space  `json:"inodes"`
}

type space struct {
	Used uint64 `json:"used"`
	Free uint64 `json:"free"`
}

type memoryState struct {
	Total     float64 `json:"total"`
	Available float64 `json:"available"`
	Stalled   float64 `json:"stalled"`
}

func (b *bridge) readVitals(_ context.Context, in vitalsInput) (vitals, error) {
	isInScope := func(path string) bool {
		return len(in.Under) == 0 || slices.ContainsFunc(in.Under, func(folder string) bool { return holds(folder, path) })
	}
	result := vitals{Disks: []disk{}, Systemd: []string{}}

	served := slices.DeleteFunc(in.Folders, func(folder string) bool { return !b.serves(folder) })
	for _, mount := range mountsOf(append([]string{"/"}, served...), system.read("self/mounts")) {
		if !isInScope(mount) {
			continue
		}
		var s syscall.Statfs_t
		if err := syscall.Statfs(mount, &s); err != nil {
			return result, fmt.Errorf("%s: %w", mount, err)
		}
		bytes := space{(s.Blocks - s.Bfree) * uint64(s.Bsize), s.Bavail * uint64(s.Bsize)}
		result.Disks = append(result.Disks, disk{mount, bytes, space{s.Files - s.Ffree, s.Ffree}})
	}
	if isInScope("/") {
		result.Memory = system.memory()
	}

	runtime := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid()))
	for _, manager := range [][2]string{{"system", "/run/systemd/system"}, {"user", runtime + "/systemd/private"}} {
		if _, err := os.Stat(manager[1]); err == nil && isInScope(manager[1]) {
			result.Systemd = append(result.Systemd, manager[0])
		}
	}
	return result, nil
}

// mountsOf gives one mount point for each disk, though a disk may be mounted in many places.
func mountsOf(paths []string, table string) (mounts []string) {
	devices := map[string]string{}
	for _, line := range writableDisk.FindAllStringSubmatch(table, -1) {
		if mount := mountEscapes.Replace(line[2]); !holds("/boot", mount) {
			devices[mount] = line[1]
			paths = append(paths, mount)
		}
	}

	seen := map[string]bool{}
	for _, path := range paths {
		mount, err := filepath.EvalSymlinks(path)
		if err != nil {
			continue
		}
		device := deviceOf(mount)
		for mount != "/" && deviceOf(filepath.Dir(mount)) == device {
			mount = filepath.Dir(mount)
		}
		if name := cmp.Or(devices[mount], fmt.Sprint(device)); !seen[name] {
			seen[name] = true
			mounts = append(mounts, mount)
		}
	}
	return mounts
}

func deviceOf(path string) uint64 {
	var info syscall.Stat_t
	_ = syscall.Stat(path, &info)
	return uint64(info.Dev)
}

func (p procFolder) memory() *memoryState {
	figure := func(pattern *regexp.Regexp, file string) (float64, bool) {
		match := pattern.FindStringSubmatch(p.read(file))
		if match == nil {
			return 0, false
		}
		value, err := strconv.ParseFloat(match[1], 64)
		return value, err == nil
	}
	total, hasTotal := figure(memoryTotal, "meminfo")
	available, hasAvailable := figure(memoryAvailable, "meminfo")
	if !hasTotal || !hasAvailable {
		return nil
	}
	stalled, _ := figure(memoryStalled, "pressure/memory")
	return &memoryState{total * 1024, available * 1024, stalled}
}
