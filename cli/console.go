package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
)

// console is a log handler that writes to standard error as a person would read it.
type console struct {
	*screen
	minLevel slog.Level
	attrs    []slog.Attr
}

// screen is standard error, or the space above the progress bar while there is one.
type screen struct {
	mu  sync.Mutex
	out io.Writer
}

func (s *screen) use(out io.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out = out
}

func newConsole(quiet bool) *console {
	c := &console{screen: &screen{out: os.Stderr}}
	if quiet {
		c.minLevel = slog.LevelWarn
	}
	return c
}

func (c *console) Enabled(_ context.Context, level slog.Level) bool { return level >= c.minLevel }

func (c *console) Handle(_ context.Context, record slog.Record) error {
	var line strings.Builder
	switch {
	case record.Level >= slog.LevelError:
		line.WriteString("error: ")
	case record.Level >= slog.LevelWarn:
		line.WriteString("warning: ")
	}
	line.WriteString(record.Message)
	record.AddAttrs(c.attrs...)
	record.Attrs(func(attr slog.Attr) bool {
		fmt.Fprintf(&line, " (%s: %s)", attr.Key, attr.Value)
		return true
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := fmt.Fprintln(c.out, maskForStderr(line.String()))
	return err
}

func (c *console) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &console{screen: c.screen, minLevel: c.minLevel, attrs: slices.Concat(c.attrs, attrs)}
}

func (c *console) WithGroup(string) slog.Handler { return c }
