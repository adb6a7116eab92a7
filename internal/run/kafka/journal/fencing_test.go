//go:build services

package journal_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/testkit"
)

func TestF23AZombieFencesTheOwnerAndWinsNothing(t *testing.T) {
	k, ctx, name := testkit.RealKafka(t), t.Context(), testkit.UniqueName("journal")
	in, out, changelog := k.Topic("in", 1), k.Topic("out", 1), k.Topic("changelog", 1, "cleanup.policy=compact")
	assigned := make(chan struct{}, 1)
	member := k.Client(kgo.ConsumerGroup(name), kgo.ConsumeTopics(in), kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { assigned <- struct{}{} }))
	testkit.Eventually(t, "the owner has joined", func() bool { return len(assigned) > 0 })

	open := func(place func() (string, int32)) (*journal.Journal, *state.Store, error) {
		db, err := state.Open(t.TempDir(), state.Options{MemoryBytes: 32 << 20})
		k.Must(err)
		t.Cleanup(func() { k.Must(db.Close()) })
		store, err := db.Task(0)
		k.Must(err)
		j, err := journal.Open(ctx, journal.Config{
			Client: []kgo.Opt{kgo.SeedBrokers(k.Brokers...)}, ID: name, Changelog: journal.Topic{Name: changelog},
			Group: &journal.Group{Name: name, Topic: in, Member: place}, Log: slog.New(slog.DiscardHandler),
		}, store)
		if err == nil {
			t.Cleanup(j.Close)
		}
		return j, store, err
	}
	commit := func(j *journal.Journal, store *state.Store, value string) error {
		store.SetMeta("last", []byte(value))
		if err := j.Produce(ctx, []kgo.Record{{Topic: out, Value: []byte(value)}}, nil); err != nil {
			return err
		}
		return j.Commit(ctx, nil)
	}

	owner, store, err := open(member.GroupMetadata)
	k.Must(err)
	k.Must(commit(owner, store, "first"))
	if _, _, err := open(func() (string, int32) { return "expelled", 1 }); !errors.Is(err, journal.ErrRejoin) {
		t.Fatalf("the zombie got %v", err)
	}
	if err := commit(owner, store, "fenced"); !errors.Is(err, journal.ErrReopen) {
		t.Fatalf("the fenced owner got %v", err)
	}
	owner, store, err = open(member.GroupMetadata)
	k.Must(err)
	if got := string(store.Meta("last")); got != "first" {
		t.Errorf("the state is %q", got)
	}
	k.Must(commit(owner, store, "second"))
	if got := k.Committed(out, 2); len(got) != 2 || string(got[0].Value) != "first" || string(got[1].Value) != "second" {
		t.Errorf("the output has %d records: %s, %s", len(got), got[0].Value, got[1].Value)
	}
}
