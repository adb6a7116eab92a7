package report

import (
	"fmt"
	"log/slog"
	"sync"
)

const maxTopics = 1000

// Warner logs the first warning on each topic, so that a fault in every event
// costs one line. It is safe for concurrent use.
type Warner struct {
	log *slog.Logger

	mu   sync.Mutex
	said map[string]bool
}

// NewWarner returns a Warner that writes to log.
func NewWarner(log *slog.Logger) *Warner { return &Warner{log: log, said: map[string]bool{}} }

// Warnf logs a warning unless one on this topic has been logged.
func (w *Warner) Warnf(topic, format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.said[topic] && len(w.said) < maxTopics {
		w.said[topic] = true
		w.log.Warn(fmt.Sprintf(format, args...))
	}
}
