// A watch asks the same questions all day, and their answers seldom change. The bridge keeps them, so
// that one small request stands for all of them and brings only the answers that are new.
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	mostCallers     = 16
	mostQuestions   = 50_000
	longestQuestion = 64 << 10
)

type roundInput struct {
	After string   `json:"after,omitempty" jsonschema:"the last round's name; without it, no question stands yet"`
	Add   []string `json:"add,omitempty" jsonschema:"questions, each a tool's name, a space and its arguments as JSON"`
	Drop  []string `json:"drop,omitempty"`
}

// A round is empty when nothing has changed, and then keeps its name.
type round struct {
	Name    string                     `json:"name,omitempty"`
	At      int64                      `json:"at,omitempty"`
	Answers map[string]json.RawMessage `json:"answers,omitempty"`
}

func (round) text() string { return "" }

// standing is one caller's questions, each with the answer that they were given last.
type standing struct {
	answers map[string]json.RawMessage
	askedAt time.Time
}

type callers struct {
	mutex   sync.Mutex
	byRound map[string]standing
}

func (b *bridge) takeRound(ctx context.Context, in roundInput) (round, error) {
	answers, isKnown := b.callers.take(in.After)
	if !isKnown {
		return round{}, fail("UNKNOWN_ROUND", "That round is forgotten. Ask every question again, without after.")
	}
	for _, question := range in.Drop {
		delete(answers, question)
	}
	isLong := func(question string) bool { return len(question) > longestQuestion }
	if len(answers)+len(in.Add) > mostQuestions || slices.ContainsFunc(in.Add, isLong) {
		return round{}, fail("INVALID_INPUT", "Keep to %d questions, of %d bytes each.", mostQuestions, longestQuestion)
	}
	for _, question := range in.Add {
		answers[question] = nil
	}

	out := round{At: time.Now().UnixMilli(), Answers: map[string]json.RawMessage{}}
	for question, last := range answers {
		if answer := b.answer(ctx, question); !bytes.Equal(answer, last) {
			answers[question], out.Answers[question] = answer, answer
		}
	}
	if in.After != "" && len(out.Answers) == 0 && len(in.Drop) == 0 {
		b.callers.keep(in.After, answers)
		return round{}, nil
	}
	// With a new name, a caller that never gets this reply is told to start again, and misses nothing.
	out.Name = rand.Text()[:12]
	b.callers.keep(out.Name, answers)
	return out, nil
}

// answer knows only the tools that cost next to nothing, since a round asks each question anew.
func (b *bridge) answer(ctx context.Context, question string) json.RawMessage {
	var data any
	var err error
	switch tool, arguments, _ := strings.Cut(question, " "); tool {
	case "fs_stat":
		data, err = ask(ctx, b.statPath, arguments)
	case "apps_pulse":
		data, err = ask(ctx, b.takePulse, arguments)
	default:
		err = fail("INVALID_INPUT", "A round cannot ask %q.", tool)
	}

	answer := map[string]any{"data": data}
	if err != nil {
		answer = map[string]any{"code": codeOf(err), "message": err.Error()}
	}
	encoded, _ := json.Marshal(answer)
	return encoded
}

func ask[In, Out any](ctx context.Context, handle func(context.Context, In) (Out, error), arguments string) (any, error) {
	var in In
	if err := json.Unmarshal([]byte(arguments), &in); err != nil {
		return nil, fail("INVALID_INPUT", "The arguments are not JSON that fits the tool: %v.", err)
	}
	return handle(ctx, in)
}

// take hands a round's questions to one request alone.
func (c *callers) take(name string) (map[string]json.RawMessage, bool) {
	if name == "" {
		return map[string]json.RawMessage{}, true
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	kept, isKnown := c.byRound[name]
	delete(c.byRound, name)
	return kept.answers, isKnown
}

func (c *callers) keep(name string, answers map[string]json.RawMessage) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byRound == nil {
		c.byRound = map[string]standing{}
	}
	c.byRound[name] = standing{answers, time.Now()}
	if len(c.byRound) > mostCallers {
		byAge := func(a, b string) int { return c.byRound[a].askedAt.Compare(c.byRound[b].askedAt) }
		delete(c.byRound, slices.MinFunc(slices.Collect(maps.Keys(c.byRound)), byAge))
	}
}
