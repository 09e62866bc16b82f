package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"time"
)

const (
	loginTimeout = 8 * time.Second
	loginMark    = "--bridge-environment--"
)

// These belong to the shell that was asked, or would point git at one repository for every project.
var ownToShell = regexp.MustCompile(`^(_|PWD|OLDPWD|SHLVL|TERM|PS\d|GIT_(DIR|WORK_TREE|INDEX_FILE))$`)

// adoptLoginEnvironment gives commands the variables that the user has at a prompt. A command that
// comes by SSH gets almost none: nvm and its kind are set up only for an interactive shell.
func adoptLoginEnvironment(ctx context.Context) error {
	// Any shell can run this line. csh takes -l only alone, and a profile may start tmux if it sees -i.
	command := "echo " + loginMark + "; /usr/bin/env -0"
	for _, flags := range []string{"-ilc", "-lc", "-c"} {
		shell := process{args: []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh"), flags, command}, timeout: loginTimeout}
		result, _ := shell.run(ctx)
		_, listing, _ := strings.Cut(result.Stdout, loginMark+"\n")
		variables := strings.Split(listing, "\x00")
		if len(variables) < 2 {
			continue
		}
		// What follows the last NUL was printed on the way out.
		for _, variable := range variables[:len(variables)-1] {
			if name, value, _ := strings.Cut(variable, "="); !ownToShell.MatchString(name) {
				os.Setenv(name, value)
			}
		}
		return nil
	}
	return errors.New("the login shell did not tell its environment, so commands may lack your PATH")
}
