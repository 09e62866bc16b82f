package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A procFolder is where Linux lists the processes.
type procFolder string

type processInfo struct {
	parent, session int
	// Its memory that no file backs, which the kernel cannot just drop and read again.
	bytes int64
}

func (p procFolder) processes() map[int]processInfo {
	processes := map[int]processInfo{}
	entries, _ := os.ReadDir(string(p))
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if status := p.fields(entry.Name(), "status"); len(status) > 0 {
			processes[pid] = processInfo{
				parent:  int(status["PPid"]),
				session: int(status["NSsid"]),
				bytes:   bytesOf(status),
			}
		}
	}
	return processes
}

// shareOf divides each shared page among the processes that have it. It is slow, and where the
// kernel does not tell, the whole counts.
func (p procFolder) shareOf(pid int) int64 {
	shares := p.fields(strconv.Itoa(pid), "smaps_rollup")
	if _, isTold := shares["Pss_Anon"]; isTold {
		return shares["Pss_Anon"] + shares["Pss_Shmem"] + shares["SwapPss"]
	}
	return bytesOf(p.fields(strconv.Itoa(pid), "status"))
}

func bytesOf(status map[string]int64) int64 {
	return status["RssAnon"] + status["RssShmem"] + status["VmSwap"]
}

// fields reads the numbers of a file with lines such as "RssAnon: 12 kB". Sizes come as bytes.
func (p procFolder) fields(path ...string) map[string]int64 {
	content, _ := os.ReadFile(filepath.Join(string(p), filepath.Join(path...)))
	fields := map[string]int64{}
	for line := range strings.Lines(string(content)) {
		name, rest, _ := strings.Cut(line, ":")
		words := strings.Fields(rest)
		if len(words) == 0 {
			continue
		}
		if number, err := strconv.ParseInt(words[0], 10, 64); err == nil {
			if words[len(words)-1] == "kB" {
				number <<= 10
			}
			fields[name] = number
		}
	}
	return fields
}
