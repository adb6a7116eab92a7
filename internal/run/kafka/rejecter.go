package kafka

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	connect "example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table/load"
)

const (
	sumBytes = 16
	// maxSums is how many bad lines of a followed file are remembered. An
	// instance that reads earlier ones reports them again.
	maxSums = 4096
)

// rejecter reports each bad record of a log table once, although every instance
// meets it. Instances read partitions in different orders, so a record is known
// by its place and not by its number.
type rejecter struct {
	ctx    context.Context //nolint:containedctx // feed.Rejecter's methods take none.
	runner *Runner

	mu   sync.Mutex
	held []rejected
}

type rejected struct {
	log   string
	frame []byte
	// partition names a topic's partition, which is read in order, or is "" for a file.
	partition string
	withoutID string // that partition on brokers that give topics no ID
	offset    int64
	sum       []byte // of the place and the content
}

// Rejecter returns the way from the tables to on_error. It works until ctx ends,
// and reports nothing before Prepare has succeeded.
func (r *Runner) Rejecter(ctx context.Context) load.Rejecter { return &rejecter{ctx: ctx, runner: r} }

func (r *rejecter) Reject(log string, _ int64, rejection intake.Rejection) error {
	chain := r.runner.Chain
	frame, err := chain.AppendRejection(nil, chain.Encoders[chain.ErrorOutput], rejection)
	if err != nil {
		return err
	}
	bad := newRejected(log, rejection)
	bad.frame = frame
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held = append(r.held, bad)
	return nil
}

func newRejected(log string, rejection intake.Rejection) rejected {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s", log, rejection.Place, rejection.Raw))
	bad := rejected{log: log, offset: rejection.Place.Line, sum: sum[:sumBytes]}
	if rejection.TopicID != "" {
		bad.partition = rejection.TopicID + " " + rejection.Place.Origin
		bad.withoutID = connect.NoTopicID + " " + rejection.Place.Origin
	}
	return bad
}

func (r *rejecter) Commit() error {
	if err := r.runner.awaitPrepared(); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	output := r.runner.Chain.ErrorOutput
	fresh := int64(0)
	err := r.runner.ledger.report(r.ctx, func(store *state.Store) ([]byte, error) {
		var frames []byte
		fresh = 0
		for _, bad := range r.held {
			if bad.enter(store) {
				frames = append(frames, bad.frame...)
				fresh++
			}
		}
		return frames, store.Err()
	})
	if err == nil {
		r.held = nil
		r.runner.tally.addRejections(output, fresh)
	}
	return err
}

// enter notes the record in the ledger, and reports whether it is new there.
func (bad rejected) enter(store *state.Store) (fresh bool) {
	if bad.partition != "" {
		fresh = bad.advanceOffset(store)
	} else {
		fresh = bad.addSum(store)
	}
	// Older ledgers have an entry per record, which the new one takes over from.
	if single := "rejected " + string(bad.sum); store.Meta(single) != nil {
		store.SetMeta(single, nil)
		return false
	}
	return fresh
}

func (bad rejected) advanceOffset(store *state.Store) bool {
	name := "reported up to " + bad.log + " " + bad.partition
	if bad.partition != bad.withoutID { // the brokers may have been upgraded since
		former := "reported up to " + bad.log + " " + bad.withoutID
		if offset := store.Meta(former); offset != nil {
			store.SetMeta(name, bytes.Clone(offset))
			store.SetMeta(former, nil)
		}
	}
	if last, size := binary.Varint(store.Meta(name)); size > 0 && bad.offset <= last {
		return false
	}
	store.SetMeta(name, binary.AppendVarint(nil, bad.offset))
	return true
}

// addSum serves for files, whose line numbers start again when they are replaced.
func (bad rejected) addSum(store *state.Store) bool {
	name := "reported lines " + bad.log
	sums := store.Meta(name)
	if bytes.Contains(sums, bad.sum) {
		return false
	}
	store.SetMeta(name, slices.Concat(sums[max(0, len(sums)-(maxSums-1)*sumBytes):], bad.sum))
	return true
}
