package report

import (
	"context"
	"log/slog"
)

// Redacting returns a handler that passes every message and every attribute's
// text through redact before next sees it.
func Redacting(next slog.Handler, redact func(string) string) slog.Handler {
	return redacting{next, redact}
}

type redacting struct {
	slog.Handler
	redact func(string) string
}

func (h redacting) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, h.redact(record.Message), record.PC)
	record.Attrs(func(attr slog.Attr) bool {
		clean.AddAttrs(h.clean(attr))
		return true
	})
	return h.Handler.Handle(ctx, clean)
}

func (h redacting) WithAttrs(attrs []slog.Attr) slog.Handler {
	clean := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		clean[i] = h.clean(attr)
	}
	return redacting{h.Handler.WithAttrs(clean), h.redact}
}

func (h redacting) WithGroup(name string) slog.Handler {
	return redacting{h.Handler.WithGroup(name), h.redact}
}

func (h redacting) clean(attr slog.Attr) slog.Attr {
	text := attr.Value.Resolve().String()
	if hidden := h.redact(text); hidden != text {
		return slog.String(attr.Key, hidden)
	}
	return attr
}
