package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"
)

// A relay carries a loopback port to a unix socket. It is the only way out of a sandbox that has a
// network namespace of its own, and whoever listens on the socket decides what may pass.
type relay struct{ address, socket string }

// start listens until ctx ends.
func (r relay) start(ctx context.Context) error {
	listener, err := net.Listen("tcp", r.address)
	if err != nil {
		return fmt.Errorf("cannot relay %s: %w", r.address, err)
	}
	context.AfterFunc(ctx, func() { listener.Close() })

	go func() {
		for ctx.Err() == nil {
			if inside, err := listener.Accept(); err == nil {
				go r.carry(inside)
			} else {
				// Descriptors have run out, and come back as connections close.
				time.Sleep(50 * time.Millisecond)
			}
		}
	}()
	return nil
}

func (r relay) carry(inside net.Conn) {
	defer inside.Close()
	outside, err := net.Dial("unix", r.socket)
	if err != nil {
		return
	}
	defer outside.Close()

	sent := make(chan struct{})
	go func() {
		copyToEnd(outside, inside)
		close(sent)
	}()
	copyToEnd(inside, outside)
	<-sent
}

// copyToEnd closes one direction only, because the answer may still be on its way.
func copyToEnd(to, from net.Conn) {
	io.Copy(to, from)
	to.(interface{ CloseWrite() error }).CloseWrite()
}
