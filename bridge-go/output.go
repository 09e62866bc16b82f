package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"
)

// How long output may still arrive after the exit, as from a `tee` that is finishing.
const drainTime = 100 * time.Millisecond

// A capture collects what a command writes to one stream.
type capture struct {
	input, output *os.File
	kept          headAndTail
	done          chan struct{}
}

func startCapture(limit int) (*capture, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &capture{input: input, output: output, kept: headAndTail{limit: limit}, done: make(chan struct{})}
	go c.collect()
	return c, nil
}

func (c *capture) collect() {
	defer c.output.Close()
	if _, err := io.Copy(&c.kept, c.output); err == nil {
		close(c.done)
		return
	}

	// The deadline passed with a background child still holding the pipe.
	c.output.SetReadDeadline(time.Time{})
	c.takeWaiting()
	close(c.done)
	// Closing the pipe would kill that child at its next write.
	io.Copy(io.Discard, c.output)
}

// takeWaiting reads what is in the pipe now, which a busy machine may not have got to in time.
func (c *capture) takeWaiting() {
	raw, err := c.output.SyscallConn()
	if err != nil {
		return
	}
	raw.Read(func(fd uintptr) bool {
		buffer := make([]byte, 1<<20)
		if count, _ := syscall.Read(int(fd), buffer); count > 0 {
			c.kept.Write(buffer[:count])
		}
		return true
	})
}

// finish is called once the command has exited.
func (c *capture) finish() *headAndTail {
	c.input.Close()
	c.output.SetReadDeadline(time.Now().Add(drainTime))
	<-c.done
	return &c.kept
}

// headAndTail keeps the start and the end of output, which say what it is and how it ended.
type headAndTail struct {
	limit      int
	head, tail []byte
	total      int64
}

func (h *headAndTail) half() int { return (h.limit + 1) / 2 }

func (h *headAndTail) Write(data []byte) (int, error) {
	room := min(len(data), h.half()-len(h.head))
	h.head = append(h.head, data[:room]...)
	h.tail = append(h.tail, data[room:]...)
	h.total += int64(len(data))

	if len(h.tail) > 2*h.half() {
		h.tail = append(h.tail[:0], h.tail[len(h.tail)-h.half():]...)
	}
	return len(data), nil
}

func (h *headAndTail) truncated() bool { return h.total > int64(2*h.half()) }

func (h *headAndTail) String() string {
	text := string(h.head) + string(h.tail)
	if h.truncated() {
		leftOut := h.total - int64(2*h.half())
		text = fmt.Sprintf("%s\n… %d bytes left out …\n%s", h.head, leftOut, h.tail[len(h.tail)-h.half():])
	}
	return strings.ToValidUTF8(text, "\ufffd")
}
