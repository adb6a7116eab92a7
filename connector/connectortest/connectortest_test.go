package connectortest

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"example.com/garnish/connector"
)

// A flaw is one mistake in a connector that is otherwise sound.
type flaw string

// outages is no mistake: every third call fails, and may be repeated.
const outages flaw = "outages"

type flakiness struct{ calls atomic.Int64 }

func (f *flakiness) strike(has flaw) error {
	if has == outages && f.calls.Add(1)%3 == 0 {
		return &connector.OutageError{Err: errors.New("connection refused")}
	}
	return nil
}

// expectCaught runs the checks on a fake clock, on which one that times out takes no time.
func expectCaught[Fixture any](t *testing.T, checks []check[Fixture], by map[flaw]string, setUp func(flaw) Fixture) {
	for has, name := range by {
		t.Run(string(has), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := checks[slices.IndexFunc(checks, func(c check[Fixture]) bool { return c.name == name })]
				err := c.runWithin(t.Context(), setUp(has))
				if err == nil {
					t.Errorf("it passed the check %q", name)
				}
				t.Log(err)
			})
		})
	}
}

func expectPassed[Fixture any](t *testing.T, checks []check[Fixture], setUp func(flaw) Fixture, variants ...flaw) {
	for _, has := range variants {
		for _, c := range checks {
			synctest.Test(t, func(t *testing.T) {
				if err := c.runWithin(t.Context(), setUp(has)); err != nil {
					t.Errorf("with %q, %s: %v", has, c.name, err)
				}
			})
		}
	}
}
