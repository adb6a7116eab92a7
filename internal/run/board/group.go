package board

import (
	"context"

	"example.com/garnish/internal/base/report"
)

// Group is a runner that is one of several instances. Its methods ask the brokers, briefly.
type Group interface {
	Overview(ctx context.Context) *report.Group
	// Obstacle says why this instance could not be given a task, or returns nil.
	Obstacle(ctx context.Context) error
}
