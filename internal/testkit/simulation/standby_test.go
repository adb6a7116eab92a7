package simulation

import (
	"slices"
	"strconv"

	"example.com/garnish/internal/run/kafka/assign"
)

// A standby is a session that has only a store, and follows its task's changelog. When the task
// comes to its instance, it goes on with that store.

// follow reads some of what has been committed, and may stop in the middle of a transaction.
func (s *session) follow() error {
	if err := s.openStore(); err != nil {
		return err
	}
	next := s.mirrored()
	entries := s.task.changelog.stable(next)
	entries = entries[:min(len(entries), 1+s.random.IntN(8*s.fetchRecords))]
	for _, e := range entries {
		if e.visible() {
			s.store.Restore(e.key, e.value)
		}
	}
	return s.mirror(next + int64(len(entries)))
}

func (s *session) standing() assign.Copy {
	if s.store == nil {
		return assign.Copy{Lag: assign.UnknownLag}
	}
	lag := len(s.task.changelog.stable(s.mirrored()))
	return assign.Copy{Lag: int64(lag), Warm: lag == 0}
}

func (c *cluster) sessionOf(t *taskState, i *instance) *session {
	at := slices.IndexFunc(c.sessions, func(s *session) bool { return s.task == t && s.instance == i })
	if at < 0 {
		return nil
	}
	return c.sessions[at]
}

// tend has a standby work, or now and then the group rebalance.
func (c *cluster) tend() {
	if c.local || len(c.sessions) == 0 {
		return
	}
	switch s := pick(c.random, c.sessions); {
	case c.random.IntN(100) == 0:
		c.rebalance()
	case s.following && c.now >= s.pausedUntil:
		c.call(s, s.follow)
	}
}

// rebalance has the runner's own code place the tasks.
func (c *cluster) rebalance() {
	var members []string
	for _, i := range c.instances {
		members = append(members, strconv.Itoa(i.number))
	}
	var stages []assign.Stage
	for _, tasks := range c.stages {
		stage := assign.Stage{Members: members}
		for _, t := range tasks {
			standing := assign.Task{Owner: members[t.owner.number], Copies: map[string]assign.Copy{}}
			for _, s := range c.sessions {
				if s.task == t && s.following {
					standing.Copies[members[s.instance.number]] = s.standing()
				}
			}
			stage.Tasks = append(stage.Tasks, standing)
		}
		stages = append(stages, stage)
	}
	for stage, placements := range assign.Place(stages, c.standbys) {
		for number, placement := range placements {
			t := c.stages[stage][number]
			if placement.Owner == "" {
				c.handOver(t, c.instances[slices.Index(members, placement.Target)])
			}
			for _, i := range c.instances {
				c.keepCopy(t, i, slices.Contains(placement.Standbys, members[i.number]))
			}
		}
	}
}

func (c *cluster) handOver(t *taskState, to *instance) {
	c.note("%s moves to its standby on %s", t, to)
	if s := c.sessionOf(t, t.owner); s != nil && s.driver != nil {
		c.call(s, func() error { return s.driver.CommitLast(c.t.Context()) })
		c.drop(s)
	}
	t.owner = to
}

// keepCopy starts a standby, or removes a copy that is not wanted. It leaves a zombie alone.
func (c *cluster) keepCopy(t *taskState, i *instance, wanted bool) {
	s := c.sessionOf(t, i)
	if t.owner == i || s != nil && (wanted || !s.following) {
		return
	}
	c.boot(i)
	if wanted {
		c.sessions = append(c.sessions, &session{cluster: c, task: t, instance: i, following: true})
		return
	}
	if s != nil {
		c.drop(s)
	}
	stored, err := i.db.Tasks()
	c.must(err)
	if slices.Contains(stored, t.id) {
		c.note("%s removes its copy of %s", i, t)
		c.must(i.db.Remove(t.id))
	}
}
