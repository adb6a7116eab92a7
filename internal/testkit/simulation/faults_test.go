package simulation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

var errFault = errors.New("a fault")

// faults is how often things go wrong, and what has.
type faults struct {
	faultOdds  int // one in so many steps has a fault; none has if it is 0
	counts     map[string]int
	transcript []string
}

func (c *cluster) note(format string, args ...any) {
	c.transcript = append(c.transcript, fmt.Sprint(time.Duration(c.now-epoch), " ", fmt.Sprintf(format, args...)))
}

func (c *cluster) count(fault string, victim fmt.Stringer, when string) {
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	c.counts[fault]++
	c.note("%s: %s %s", fault, victim, when)
}

// strike may bring a fault on a session, between two calls of its driver.
func (c *cluster) strike() {
	if c.faultOdds == 0 || len(c.sessions) == 0 || c.random.IntN(c.faultOdds) != 0 {
		return
	}
	const when = "between calls"
	s := pick(c.random, c.sessions)
	switch roll := c.random.IntN(6); {
	case roll == 0:
		c.count("crash", s, when)
		c.crash(s.instance)
	case roll == 1:
		c.count("pause", s, when)
		s.pausedUntil = c.now.Add(time.Duration(c.random.Int64N(int64(time.Minute))))
	case roll == 2 && s.driver != nil:
		c.count("clean stop", s, when)
		c.call(s, func() error { return s.driver.CommitLast(c.t.Context()) })
		c.drop(s)
		s.task.owner = pick(c.random, c.instances)
	case c.local:
	case roll == 3:
		c.count("fencing by a zombie", s, when)
		s.task.coordinator.fence()
	case roll == 4:
		c.count("lost disk", s, when)
		c.crash(s.instance)
		s.instance.disk = vfs.NewCrashableMem()
	default:
		c.count("move", s, when)
		c.move(s.task)
	}
}

// risk may bring a fault on a session in the middle of a call.
func (s *session) risk(when string) error {
	if s.faultOdds == 0 || s.random.IntN(s.faultOdds/2) != 0 {
		return nil
	}
	switch roll := s.random.IntN(3); {
	case roll == 0:
		s.count("crash within a commit", s, when)
		s.crash(s.instance)
	case roll == 1 || s.local:
		s.count("lost reply", s, when)
		return fmt.Errorf("%w: no reply %s", errFault, when)
	default:
		s.count("freeze within a commit", s, when)
		s.move(s.task)
		for range s.random.IntN(300) {
			s.step()
		}
	}
	if s.dead {
		return fmt.Errorf("%w: a crash %s", errFault, when)
	}
	return nil
}

// move gives a task to another instance. Its session goes on until it finds out.
func (c *cluster) move(t *taskState) {
	others := 1 + c.random.IntN(len(c.instances)-1)
	t.owner = c.instances[(t.owner.number+others)%len(c.instances)]
}

// crash ends an instance's sessions, and leaves its disk with what was synced.
func (c *cluster) crash(i *instance) {
	if i.db == nil {
		return
	}
	for _, s := range slices.Clone(c.sessions) {
		if s.instance == i {
			s.dead = true
			c.drop(s)
		}
	}
	i.disk = i.disk.CrashClone(vfs.CrashCloneCfg{})
	c.abandoned = append(c.abandoned, i.db)
	i.db = nil
}
