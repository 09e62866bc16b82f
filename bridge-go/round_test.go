package main

import (
	"fmt"
	"os"
	"testing"
)

const (
	askReadme = `fs_stat {"path":"README.md"}`
	askLog    = `fs_stat {"path":"app.log"}`
)

func TestRoundBringsOnlyWhatChanged(t *testing.T) {
	f := startBridge(t, "--read-only")
	first := f.call("bridge_round", object{"add": []string{askReadme, askLog}}).Data
	contains(t, fmt.Sprint(first["answers"].(object)[askLog]), codeNotFound)
	equal(t, len(f.call("bridge_round", object{"after": first["name"]}).Data), 0)

	f.write("app.log", "one\n")
	second := f.call("bridge_round", object{"after": first["name"]}).Data
	equal(t, len(second["answers"].(object)), 1)
	contains(t, fmt.Sprint(second["answers"].(object)[askLog]), "size:4")

	// This is what a caller sends whose reply was lost.
	equal(t, f.call("bridge_round", object{"after": first["name"]}).Meta["code"], "UNKNOWN_ROUND")

	f.write("app.log", "one\ntwo\n")
	equal(t, f.call("bridge_round", object{"after": second["name"], "drop": []string{askLog}}).Data["answers"], nil)
}

func TestRoundKeepsToTheRulesOfTheTools(t *testing.T) {
	f := startBridge(t)
	for question, code := range map[string]string{
		`fs_stat {"path":"../app-private/key"}`: "OUTSIDE_ALLOWED_PATH",
		`exec_run {"command":"true"}`:           "INVALID_INPUT",
		`fs_stat nonsense`:                      "INVALID_INPUT",
	} {
		answers := f.call("bridge_round", object{"add": []string{question}}).Data["answers"].(object)
		equal(t, answers[question].(object)["code"], code)
	}
}

func TestRoundForgetsTheOldestCaller(t *testing.T) {
	f := startBridge(t)
	oldest := f.call("bridge_round", object{}).Data["name"]
	for range mostCallers {
		f.call("bridge_round", object{})
	}
	equal(t, f.call("bridge_round", object{"after": oldest}).Meta["code"], "UNKNOWN_ROUND")
}

func TestWorkspaceThatIsReplacedIsServedAnew(t *testing.T) {
	f := startBridge(t)
	must(t, os.Rename(f.workspace, f.workspace+".old"))
	equal(t, f.call("fs_stat", object{"path": "README.md"}).Meta["code"], codeNotFound)

	f.write("README.md", "# New\n")
	equal(t, f.call("fs_read", object{"path": "README.md"}).text(), "# New\n")
}
