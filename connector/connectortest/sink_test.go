package connectortest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"example.com/garnish/connector"
)

// vault is a service with prepared transactions.
type vault struct {
	flakiness
	has flaw

	mu       sync.Mutex
	prepared map[string]deposit // by token
	epochs   map[string]int64   // the highest, by ID
	visible  [][]byte
}

type deposit struct {
	from    connector.Recovery
	batches []connector.Batch
}

// fences is no mistake: a zombie's calls fail.
const fences flaw = "fences"

func newVault(has flaw) Sink {
	v := &vault{has: has, prepared: map[string]deposit{}, epochs: map[string]int64{}}
	return Sink{New: func() connector.Sink { return v }, Visible: func() [][]byte { return v.visible }}
}

func (v *vault) Recover(_ context.Context, from connector.Recovery) (connector.Writer, error) {
	w := &vaultWriter{vault: v, deposit: deposit{from: from}}
	return w, w.do(func() {
		if v.has != "ignores the token" {
			v.commit(string(from.Token))
		}
		for token, d := range maps.Clone(v.prepared) {
			sameID := d.from.ID == from.ID || v.has == "discards other tasks' events"
			earlier := d.from.Epoch < from.Epoch || v.has == "discards later epochs' events"
			if v.has == "commits all that is prepared" {
				v.commit(token)
			}
			if sameID && earlier {
				delete(v.prepared, token)
			}
		}
	})
}

func (v *vault) commit(token string) {
	v.show(v.prepared[token].batches...)
	if v.has != "commits again" {
		delete(v.prepared, token)
	}
}

func (v *vault) show(batches ...connector.Batch) {
	for _, batch := range batches {
		v.visible = slices.AppendSeq(v.visible, batch.All())
	}
}

type vaultWriter struct {
	*vault
	deposit
	count int
	token string // the last
}

func (w *vaultWriter) do(change func()) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.has == fences && w.from.Epoch < w.epochs[w.from.ID] {
		return errors.New("fenced")
	}
	if err := w.strike(w.has); err != nil {
		return err
	}
	w.epochs[w.from.ID] = max(w.epochs[w.from.ID], w.from.Epoch)
	change()
	return nil
}

func (w *vaultWriter) Write(_ context.Context, events connector.Batch) error {
	return w.do(func() {
		switch w.has {
		case "shows events at once":
			w.show(bytes.Clone(events))
		case "keeps the batch":
			w.batches = append(w.batches, events)
		case "keeps only the last write":
			w.batches = []connector.Batch{bytes.Clone(events)}
		default:
			w.batches = append(w.batches, bytes.Clone(events))
		}
	})
}

func (w *vaultWriter) Prepare(context.Context) ([]byte, error) {
	err := w.do(func() {
		w.count++
		w.token = fmt.Sprint(w.from.ID, " ", w.from.Epoch, " ", w.count)
		if w.has == "leaves the epoch out of tokens" {
			w.token = fmt.Sprint(w.from.ID, " ", w.count)
		}
		w.prepared[w.token] = w.deposit
		w.batches = nil
	})
	return []byte(w.token), err
}

func (w *vaultWriter) Commit(_ context.Context, token []byte) error {
	_, known := w.lookUp(string(token))
	if !known && w.has == "refuses a repeated commit" {
		return errors.New("no such transaction")
	}
	return w.do(func() { w.commit(string(token)) })
}

func (v *vault) lookUp(token string) (deposit, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	d, ok := v.prepared[token]
	return d, ok
}

func (w *vaultWriter) Close() error {
	switch w.has {
	case "rolls back on Close":
		delete(w.prepared, w.token)
	case "flushes on Close":
		w.show(w.batches...)
	}
	return nil
}

func TestASoundSinkPasses(t *testing.T) {
	expectPassed(t, sinkChecks, newVault, "", outages, fences)
}

func TestBrokenSinksAreCaught(t *testing.T) {
	const plain = "events are seen once they are committed"
	expectCaught(t, sinkChecks, map[flaw]string{
		"shows events at once":           plain,
		"keeps the batch":                plain,
		"keeps only the last write":      plain,
		"commits all that is prepared":   "a crash after prepare leaves nothing if the token was not stored",
		"ignores the token":              "a crash between prepare and commit loses nothing",
		"rolls back on Close":            "closing keeps what was prepared",
		"flushes on Close":               "closing commits nothing",
		"commits again":                  "a crash after commit doubles nothing",
		"refuses a repeated commit":      "a commit can be repeated by any writer at any time",
		"leaves the epoch out of tokens": "a zombie's events are never seen",
		"discards later epochs' events":  "a zombie's late recovery discards nothing of its successor's",
		"discards other tasks' events":   "a recovery leaves other tasks alone",
	}, newVault)
}

func TestTheSeededHistoryCatchesBrokenSinksByItself(t *testing.T) {
	const seeded = "a seeded history of crashes and zombies"
	expectCaught(t, sinkChecks, map[flaw]string{
		"commits all that is prepared": seeded,
		"ignores the token":            seeded,
		"commits again":                seeded,
		"discards other tasks' events": seeded,
	}, newVault)
}

func TestAtLeastOnceAllowsRepeatsButNoLoss(t *testing.T) {
	lax := func(has flaw) Sink {
		sink := newVault(has)
		sink.AtLeastOnce = true
		return sink
	}
	expectPassed(t, sinkChecks, lax, "shows events at once", "commits again")
	expectCaught(t, sinkChecks, map[flaw]string{"ignores the token": "a crash between prepare and commit loses nothing"}, lax)
}
