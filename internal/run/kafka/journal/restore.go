package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/state"
)

const (
	mirrorName = "journal"
	fetchBytes = 2 << 20
	// stallLimit is how long a restore may hear nothing before it starts over.
	stallLimit = time.Minute
)

// mirror says which part of the changelog the store's disk holds. It is the one
// value of the store that the changelog never gets.
type mirror struct {
	Version int    `json:"version"`
	TopicID string `json:"topic_id"`
	Next    int64  `json:"next"`
	// AsOf is no later than any tombstone that the copy needs and has not read.
	AsOf time.Time `json:"as_of"`
	// Pieces counts the pieces of each large value, by the hash of its key.
	Pieces map[uint64]int `json:"pieces,omitempty"`
}

// Mirrors reports whether a store is the copy of a changelog. Open wipes any other.
func Mirrors(store *state.Store) bool { return store.Meta(mirrorName) != nil }

func (m *mirror) load(store *state.Store) error {
	data := store.Meta(mirrorName)
	if data == nil {
		return store.Err()
	}
	err := json.Unmarshal(data, m)
	if m.Version > formatVersion {
		return fmt.Errorf("the state is in format %d, and this version of Garnish reads up to %d; upgrade it", m.Version, formatVersion)
	}
	if err != nil {
		return fmt.Errorf("the state's place in its changelog is damaged; delete the state folder, and it will be restored: %w", err)
	}
	return nil
}

// commit does not sync: what a crash takes from the disk is read again.
func (m *mirror) commit(store *state.Store) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	store.SetMeta(mirrorName, data)
	return store.Commit(false)
}

// swapPieces notes how many pieces a key's value has, and returns how many it had.
func (m *mirror) swapPieces(key []byte, pieces int) (had int) {
	if pieces == 0 && len(m.Pieces) == 0 {
		return 0
	}
	hash := xxhash.Sum64(key)
	had = m.Pieces[hash]
	delete(m.Pieces, hash)
	if pieces > 0 {
		if m.Pieces == nil {
			m.Pieces = map[uint64]int{}
		}
		m.Pieces[hash] = pieces
	}
	return had
}

// sameTopic allows for brokers before Kafka 2.8, whose topics all have this ID until an upgrade.
func sameTopic(was, is string) bool {
	const none = "00000000000000000000000000000000"
	return was == is || was == none || was != "" && is == none
}

// staleness says why the copy cannot be brought up to date, or returns "".
func (m *mirror) staleness(changelog Changelog, end int64) string {
	switch {
	case !sameTopic(m.TopicID, changelog.ID):
		return "the topic has been made anew"
	case m.Next > end:
		return "the topic has lost its end"
	case time.Since(m.AsOf) > changelog.DeleteRetention:
		return "the copy is older than the topic's delete.retention.ms"
	}
	return ""
}

// restore applies the changelog up to the marker, which was written after began.
func (j *Journal) restore(ctx context.Context, changelog Changelog, marker int64, began time.Time) error {
	if err := j.mirror.load(j.store); err != nil {
		return err
	}
	return j.renewing(changelog, marker, began, func(from kgo.Offset) error { return j.replay(ctx, from, marker, began) })
}

// renewing calls read with where the copy goes on. One that cannot is first wiped.
func (j *Journal) renewing(changelog Changelog, end int64, began time.Time, read func(from kgo.Offset) error) error {
	staleness := j.mirror.staleness(changelog, end)
	if staleness == "" {
		j.mirror.TopicID = changelog.ID
		err := read(kgo.NewOffset().At(j.mirror.Next))
		if !errors.Is(err, kerr.OffsetOutOfRange) {
			return err
		}
		staleness = "the copy's position has left the log"
	}
	if Mirrors(j.store) {
		j.cfg.Log.Warn(fmt.Sprintf("the state in %s is read afresh, because %s", j.place(), staleness))
	}
	if err := j.store.Wipe(); err != nil {
		return err
	}
	j.mirror = mirror{Version: formatVersion, TopicID: changelog.ID, AsOf: began}
	return read(kgo.NewOffset().AtStart())
}

func (j *Journal) place() string {
	return fmt.Sprintf("topic %s, partition %d", j.cfg.Changelog.Name, j.cfg.Partition)
}

func (j *Journal) newReader(from kgo.Offset, more ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(j.cfg.Client, []kgo.Opt{
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{j.cfg.Changelog.Name: {j.cfg.Partition: from}}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchBytes), kgo.FetchMaxWait(100 * time.Millisecond),
	}, more)...)
}

func (j *Journal) poll(ctx context.Context, reader *kgo.Client) (kgo.Fetches, error) {
	patience, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	fetches := reader.PollFetches(patience)
	if err := fetches.Err(); err != nil {
		return nil, Remedy(fmt.Errorf("restoring from %s: %w", j.place(), err))
	}
	return fetches, nil
}

func (j *Journal) replay(ctx context.Context, from kgo.Offset, marker int64, began time.Time) error {
	reader, err := j.newReader(from)
	if err != nil {
		return err
	}
	defer reader.Close()
	parts := assembler{torn: map[string]bool{}}
	for j.mirror.Next <= marker {
		fetches, err := j.poll(ctx, reader)
		if err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			if record.Offset > marker && j.mirror.Next > marker {
				break
			}
			if err := j.apply(&parts, record); err != nil {
				return err
			}
		}
	}
	if j.mirror.Next != marker+1 {
		// Compaction drops a marker only for a later one, which is not ours.
		return Remedy(fmt.Errorf("restoring from %s: %w", j.place(), kerr.ProducerFenced))
	}
	if len(parts.torn) > 0 {
		return fmt.Errorf("%s has lost parts of %d large values; it must be compacted and never trimmed", j.place(), len(parts.torn))
	}
	j.mirror.AsOf = began
	return j.mirror.commit(j.store)
}

func (j *Journal) apply(parts *assembler, record *kgo.Record) error {
	change, err := parts.add(record)
	if err != nil {
		return fmt.Errorf("%s has, at offset %d, %w", j.place(), record.Offset, err)
	}
	if change.key != nil {
		j.store.Restore(change.key, change.value)
		j.mirror.swapPieces(change.key, change.pieces)
	}
	j.restored++
	j.mirror.Next = record.Offset + 1
	if j.store.Full() && parts.settled() {
		return j.mirror.commit(j.store)
	}
	return j.store.Err()
}
