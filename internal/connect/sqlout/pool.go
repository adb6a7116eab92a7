package sqlout

import "context"

// serverSessions bounds an output's connections to a server, and so the shipments that it has in memory.
const serverSessions = 8

// pool lends sessions, and keeps those that ended well.
type pool struct {
	database
	turns chan struct{}
	idle  chan session
}

func newPool(db database) *pool {
	return &pool{database: db, turns: make(chan struct{}, db.maxSessions), idle: make(chan session, db.maxSessions)}
}

func (p *pool) use(ctx context.Context, work func(session) error) error {
	select {
	case p.turns <- struct{}{}:
		defer func() { <-p.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	s, err := p.take(ctx)
	if err != nil {
		return err
	}
	if err := work(s); err != nil {
		s.close()
		return err
	}
	p.idle <- s
	return nil
}

func (p *pool) take(ctx context.Context) (session, error) {
	select {
	case s := <-p.idle:
		if isAlive(ctx, s) {
			return s, nil
		}
		s.close() // it died while idle, which says nothing about the server now
	default:
	}
	return p.connect(ctx)
}

func isAlive(ctx context.Context, s session) bool {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return exec(ctx, s, "SELECT 1") == nil
}

func (p *pool) closeIdle() {
	for {
		select {
		case s := <-p.idle:
			s.close()
		default:
			return
		}
	}
}
