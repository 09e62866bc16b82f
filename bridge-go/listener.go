package main

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
)

const shortestToken = 16

// listen opens the socket that the options name, and returns its address as a person would use it.
func listen(opts options) (net.Listener, string, error) {
	if opts.socket != "" {
		listener, err := listenOnSocket(opts.socket)
		return listener, opts.socket, err
	}
	if err := checkExposure(opts); err != nil {
		return nil, "", err
	}

	listener, err := net.Listen("tcp", net.JoinHostPort(opts.host, strconv.Itoa(opts.port)))
	if err != nil {
		return nil, "", fmt.Errorf("%w. Choose another --port or --host", err)
	}
	return listener, fmt.Sprintf("http://%s/mcp", listener.Addr()), nil
}

// checkExposure refuses a TCP listener that strangers could use.
func checkExposure(opts options) error {
	isLoopback := opts.host == "localhost" || net.ParseIP(opts.host).IsLoopback()
	switch {
	case opts.noAuth && !isLoopback:
		return errors.New("--no-auth works on loopback only. Drop it, and set " + tokenVariable)
	case !opts.noAuth && len(opts.token) < shortestToken:
		return fmt.Errorf("set %s or --token-file to a token of at least %d characters, "+
			"such as the output of `openssl rand -hex 32`", tokenVariable, shortestToken)
	}
	return nil
}

// listenOnSocket makes a socket that only this user can open. It replaces one that a crash left.
func listenOnSocket(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
		if connection, err := net.Dial("unix", path); err == nil {
			connection.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			os.Remove(path)
		}
	}

	defer syscall.Umask(syscall.Umask(0o177))
	return net.Listen("unix", path)
}

// guard turns away browsers, and callers without the token when there is one.
func guard(next http.Handler, token string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case isFromBrowser(r):
			http.Error(w, "The bridge does not serve browsers.", http.StatusForbidden)
		case token != "" && !hasToken(r, token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "Send the bridge's token as Authorization: Bearer TOKEN.", http.StatusUnauthorized)
		case r.URL.Path != "/mcp":
			http.Error(w, "The endpoint is /mcp.", http.StatusNotFound)
		default:
			// The SDK takes a foreign Host on loopback for DNS rebinding. With the token it is
			// a reverse proxy on this machine, which passes on its public name.
			if token != "" {
				r.Host = "localhost"
			}
			next.ServeHTTP(w, r)
		}
	})
}

// isFromBrowser lets only one origin through: the bridge's own on loopback, where no page is served.
func isFromBrowser(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return r.Header.Get("Sec-Fetch-Site") != ""
	}
	host, _, _ := net.SplitHostPort(r.Host)
	isLoopback := host == "localhost" || net.ParseIP(host).IsLoopback()
	return !isLoopback || origin != "http://"+r.Host
}

func hasToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Hashes have one length, so the comparison takes the same time for any guess.
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
