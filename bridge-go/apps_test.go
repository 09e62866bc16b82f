package main

import (
	"net/url"
	"testing"
)

func TestOnlyLoopbackIsProbed(t *testing.T) {
	for text, want := range map[string]bool{
		"http://127.0.0.1:3000/health":  true,
		"http://[::1]:3000/":            true,
		"http://localhost/":             true,
		"https://127.0.0.1/":            false,
		"http://192.0.2.1/":             false,
		"http://localhost.example.com/": false,
		"http://localhost@example.com/": false,
	} {
		target, _ := url.Parse(text)
		if isOwnURL(target) != want {
			t.Errorf("isOwnURL(%s) is not %v", text, want)
		}
	}
}
