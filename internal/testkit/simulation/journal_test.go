package simulation

import "strconv"

// journal is how a session's commits become durable.
type journal interface {
	// restore brings the store and the outputs to the last commit.
	restore() error
	write(to *partition, value []byte) error
	commit() error
}

// changelog commits as the Kafka runner does: in a transaction, and then to the
// disk, which is a copy that may be behind.
type changelog struct {
	*session
	producer producer
}

func newChangelog(s *session) journal { return &changelog{session: s} }

func (c *changelog) restore() error {
	c.producer = c.task.coordinator.fence()
	for _, e := range c.task.changelog.stable(c.mirrored()) {
		if e.visible() {
			c.store.Restore(e.key, e.value)
		}
	}
	return c.mirror(c.task.changelog.end())
}

// mirrored returns how much of the changelog the store has.
func (s *session) mirrored() int64 {
	next, _ := strconv.ParseInt(string(s.store.Meta("mirror")), 10, 64)
	return next
}

func (s *session) mirror(next int64) error {
	s.store.SetMeta("mirror", strconv.AppendInt(nil, next, 10))
	return s.store.Commit(s.random.IntN(2) == 0)
}

func (c *changelog) write(to *partition, value []byte) error { return c.producer.send(to, nil, value) }

func (c *changelog) commit() error {
	for key, value := range c.store.Changes() {
		if err := c.producer.send(&c.task.changelog, key, value); err != nil {
			return err
		}
	}
	if err := c.risk("before the commit"); err != nil {
		return err
	}
	if err := c.producer.commit(); err != nil {
		return err
	}
	next := c.task.changelog.end()
	if err := c.risk("after the commit"); err != nil {
		return err
	}
	return c.mirror(next)
}

// folder commits as the local runner does: the store's disk decides, and holds the
// length of each file.
type folder struct{ *session }

func newFolder(s *session) journal { return folder{s} }

func (f folder) restore() error {
	for _, to := range f.outputs {
		length, _ := strconv.Atoi(string(f.store.Meta("length of " + to.name)))
		to.log.entries = to.log.entries[:length]
	}
	return nil
}

func (folder) write(to *partition, value []byte) error {
	to.append(append([]byte(nil), value...))
	return nil
}

func (f folder) commit() error {
	for _, to := range f.outputs {
		f.store.SetMeta("length of "+to.name, strconv.AppendInt(nil, to.log.end(), 10))
	}
	if err := f.risk("before the commit"); err != nil {
		return err
	}
	if err := f.store.Commit(true); err != nil {
		return err
	}
	return f.risk("after the commit")
}
