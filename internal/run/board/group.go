package board

import (
	"context"
	"errors"

	"example.com/garnish/internal/base/report"
)

// ErrJoining is wrapped by the obstacle of an instance that has just started.
var ErrJoining = errors.New("this instance has yet to join")

// Group is a runner that is one of several instances. Its methods ask the brokers, briefly.
type Group interface {
	Overview(ctx context.Context) *report.Group
	// Obstacle says why this instance could not be given a task, or returns nil.
	Obstacle(ctx context.Context) error
}
