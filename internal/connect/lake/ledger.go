package lake

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/partition"
	"example.com/garnish/internal/format/inferred"
)

const (
	ledgerVersion = 1
	// ledgerFolder is in the series' root. Readers skip it, as all its names start with a dot.
	ledgerFolder = ".garnish-ledger/"
	// transientMark starts the name of a sender that no other process can take over from.
	transientMark = "x"
)

// errOvertaken says that the sender has gone on to a later shipment, so this one has been delivered.
var errOvertaken = errors.New("a later shipment has been decided")

// shipmentID is a shipment as the names of its files show it.
type shipmentID struct {
	sender   string
	sequence int64
}

func idOf(shipment connector.Shipment) shipmentID {
	sender := digest(shipment.Sender)
	if !shipment.Resumable {
		sender = transientMark + sender
	}
	return shipmentID{sender: sender[:partition.SenderBytes], sequence: shipment.Sequence}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func (id shipmentID) isResumable() bool { return !strings.HasPrefix(id.sender, transientMark) }

// record decides which drafts are a shipment's files. The first to be stored stands. Anyone can
// then publish them, and since that uses a draft up, no file appears twice, wherever it has been moved.
type record struct {
	Version int       `json:"version"`
	Attempt string    `json:"attempt"`
	Written time.Time `json:"written"`
	// Drafts and Replaces are dropped once they have been seen to.
	Drafts   []draft     `json:"drafts,omitempty"`
	Replaces replacement `json:"replaces,omitzero"`
	// Refuses says that some events were left out, and Header is the one that they were held to, if any.
	Refuses bool     `json:"refuses,omitempty"`
	Header  []string `json:"header,omitempty"`

	name   string
	isOurs bool // it is of this attempt
}

// ledger is what a series keeps beside its files: each sender's last record, a note of
// what each run read, and the schema. A record is removed only after a later one is there.
type ledger struct {
	store  Store
	root   string
	prefix string // of all its files; several series may have one root
}

func newLedger(store Store, pattern *partition.Pattern) ledger {
	return ledger{store: store, root: pattern.Root, prefix: ledgerFolder + "." + digest(pattern.String()) + "-"}
}

func (l ledger) recordPrefix(sender string) string { return l.prefix + "shipment-" + sender + "-" }

func (l ledger) recordName(id shipmentID) string {
	return l.recordPrefix(id.sender) + strconv.FormatInt(id.sequence, 10)
}

// sequences returns those of a sender's records.
func (l ledger) sequences(ctx context.Context, sender string) (sequences []int64, err error) {
	prefix := l.recordPrefix(sender)
	names, err := l.store.list(ctx, prefix)
	for _, name := range names {
		if sequence, err := strconv.ParseInt(strings.TrimPrefix(name, prefix), 10, 64); err == nil {
			sequences = append(sequences, sequence)
		}
	}
	return sequences, err
}

// find returns a shipment's record, or nil. It looks for a later one afterwards, because
// a zombie may have put a record in the place of one that was finished and removed.
func (l ledger) find(ctx context.Context, id shipmentID) (*record, error) {
	found := &record{name: l.recordName(id)}
	err := l.read(ctx, found.name, found)
	if errors.Is(err, fs.ErrNotExist) {
		found = nil
	} else if err != nil {
		return nil, err
	}
	sequences, err := l.sequences(ctx, id.sender)
	for _, sequence := range sequences {
		if sequence > id.sequence {
			return nil, errOvertaken
		}
	}
	return found, err
}

// decide stores a record unless the shipment has one, and returns the one that stands.
func (l ledger) decide(ctx context.Context, id shipmentID, proposed *record) (*record, error) {
	proposed.Version, proposed.Attempt, proposed.Written = ledgerVersion, rand.Text(), time.Now()
	if err := l.store.secure(); err != nil {
		return nil, err
	}
	if err := l.write(ctx, l.recordName(id), proposed, false); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	decided, err := l.find(ctx, id)
	if err != nil {
		return nil, err
	}
	if decided == nil {
		return nil, fmt.Errorf("%s%s was removed as soon as it was written; leave %s where it is", l.root, l.recordName(id), ledgerFolder)
	}
	decided.isOurs = decided.Attempt == proposed.Attempt
	return decided, nil
}

// finish follows the publishing of a record's files. It keeps only what a repeat needs.
func (l ledger) finish(ctx context.Context, id shipmentID, decided *record) error {
	if err := l.forget(ctx, id.sender, id.sequence-1); err != nil {
		return err
	}
	if !id.isResumable() {
		_ = l.store.remove(ctx, decided.name) // it may be gone after a failure, and a retry would then start again
		return nil
	}
	finished := *decided
	finished.Drafts, finished.Replaces = nil, replacement{}
	return l.write(ctx, decided.name, finished, true)
}

// forget removes a sender's records up to a sequence.
func (l ledger) forget(ctx context.Context, sender string, last int64) error {
	sequences, err := l.sequences(ctx, sender)
	for _, sequence := range sequences {
		if sequence <= last && err == nil {
			err = l.store.remove(ctx, l.recordName(shipmentID{sender, sequence}))
		}
	}
	return err
}

// schema returns the one that any sender last widened, so that their files agree.
func (l ledger) schema(ctx context.Context) (*inferred.Schema, error) {
	name := l.prefix + "schema"
	text, err := l.store.read(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return new(inferred.Schema), nil
	}
	if err != nil {
		return nil, err
	}
	schema, err := inferred.Decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s%s: %w", l.root, name, err)
	}
	return schema, nil
}

func (l ledger) saveSchema(ctx context.Context, schema *inferred.Schema) error {
	return l.store.write(ctx, l.prefix+"schema", schema.Encode(), true)
}

func (l ledger) read(ctx context.Context, name string, entry any) error {
	text, err := l.store.read(ctx, name)
	if err != nil {
		return err
	}
	var stored struct{ Version int }
	if json.Unmarshal(text, &stored) == nil && stored.Version > ledgerVersion {
		return fmt.Errorf("%s%s was written by a newer version of Garnish; upgrade to go on", l.root, name)
	}
	if err := json.Unmarshal(text, entry); err != nil {
		return fmt.Errorf("%s%s is damaged (%w); put it back from a copy, or remove it, which may write some events twice", l.root, name, err)
	}
	return nil
}

func (l ledger) write(ctx context.Context, name string, entry any, replace bool) error {
	text, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return l.store.write(ctx, name, text, replace)
}
