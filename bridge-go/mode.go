package main

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
)

// A mode says how much a caller may do. Every mode reads files.
type mode string

const (
	readOnly mode = "read-only"
	// A limited bridge also runs the programs that only read, and the commands that its owner named.
	limited mode = "limited"
	full    mode = "full"
)

func (m *mode) UnmarshalText(text []byte) error {
	if !slices.Contains([]mode{readOnly, limited, full}, mode(text)) {
		return errors.New("the modes are read-only, limited and full")
	}
	*m = mode(text)
	return nil
}

type policy struct {
	Mode     mode           `json:"mode"`
	Commands []namedCommand `json:"commands"`
}

type namedCommand struct {
	Command string `json:"command"`
	// The one folder in which it may run. When it is empty, any that the bridge serves will do.
	Folder string `json:"folder,omitempty"`
}

// mergeOutput may stand before a named command, to keep its two streams in order.
const mergeOutput = "exec 2>&1\n"

// refusal says why the mode forbids a call that writes or runs something, or is nil.
func (b *bridge) refusal(tool string, input any) error {
	current := b.policy.Load()
	command, isCommand := input.(commandInput)
	switch {
	case current.Mode == full:
		return nil
	case current.Mode == readOnly:
		return fail("BRIDGE_READ_ONLY", "This bridge is read-only. To use %s, start it without --read-only.", tool)
	case isCommand && b.isNamed(current.Commands, command):
		return nil
	}
	return fail("BRIDGE_LIMITED", "This bridge is limited: it writes no files, and runs only the commands that its owner named.")
}

func (b *bridge) isNamed(commands []namedCommand, in commandInput) bool {
	return slices.ContainsFunc(commands, func(named namedCommand) bool {
		if named.Command != in.Command && named.Command != strings.TrimPrefix(in.Command, mergeOutput) {
			return false
		}
		wanted, err := b.files.locate(named.Folder)
		asked, askedErr := b.files.locate(in.Cwd)
		return named.Folder == "" || err == nil && askedErr == nil && wanted.real == asked.real
	})
}

// setPolicy is served only to the process that started the bridge, over stdio. It is no tool, so
// nothing that may call tools can widen its own rights.
func (b *bridge) setPolicy(w http.ResponseWriter, r *http.Request) {
	wanted := policy{Mode: readOnly}
	if err := json.NewDecoder(r.Body).Decode(&wanted); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	b.policy.Store(&wanted)
	b.log.add("info", "the mode is %s, with %d named commands", wanted.Mode, len(wanted.Commands))
}
