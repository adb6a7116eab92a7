package simulation

import (
	"errors"
	"slices"
)

var errFenced = errors.New("fenced by a later producer")

type outcome int

const (
	open outcome = iota
	committed
	aborted
)

// partition is a log whose entries count once their transaction has committed.
type partition struct{ entries []entry }

type entry struct {
	key, value []byte
	marker     bool
	txn        *transaction
}

func (e entry) visible() bool { return !e.marker && e.txn.outcome == committed }

var autocommit = &transaction{outcome: committed}

func (p *partition) append(value []byte) {
	p.entries = append(p.entries, entry{value: value, txn: autocommit})
}

func (p *partition) end() int64 { return int64(len(p.entries)) }

// stable returns the entries from an offset up to the first of an open transaction.
func (p *partition) stable(from int64) []entry {
	rest := p.entries[from:]
	if first := slices.IndexFunc(rest, func(e entry) bool { return e.txn.outcome == open }); first >= 0 {
		return rest[:first]
	}
	return rest
}

func (p *partition) values() (values []string) {
	for _, e := range p.stable(0) {
		if e.visible() {
			values = append(values, string(e.value))
		}
	}
	return values
}

type transaction struct {
	outcome    outcome
	partitions []*partition
}

func (t *transaction) end(as outcome) {
	t.outcome = as
	for _, p := range t.partitions {
		p.entries = append(p.entries, entry{marker: true, txn: t})
	}
}

// coordinator is what the broker keeps for one transactional ID.
type coordinator struct {
	epoch int
	txn   *transaction // nil unless one is open
}

// fence returns the only producer that may write from now on.
func (c *coordinator) fence() producer {
	if c.txn != nil {
		c.txn.end(aborted)
		c.txn = nil
	}
	c.epoch++
	return producer{c, c.epoch}
}

type producer struct {
	*coordinator
	own int // its epoch
}

func (p producer) send(to *partition, key, value []byte) error {
	if p.own != p.epoch {
		return errFenced
	}
	if p.txn == nil {
		p.txn = new(transaction)
	}
	if !slices.Contains(p.txn.partitions, to) {
		p.txn.partitions = append(p.txn.partitions, to)
	}
	to.entries = append(to.entries, entry{key: slices.Clone(key), value: slices.Clone(value), txn: p.txn})
	return nil
}

func (p producer) commit() error {
	if p.own != p.epoch {
		return errFenced
	}
	if p.txn != nil {
		p.txn.end(committed)
		p.txn = nil
	}
	return nil
}
