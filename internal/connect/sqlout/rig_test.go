package sqlout

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/connector"
	"example.com/garnish/connector/connectortest"
)

// rig is an empty database, and one sender's deliveries to its table t.
type rig struct {
	*testing.T
	kind     string // postgres, mysql or sqlite
	settings Settings
	admin    session
	sender   string
	sequence int64
}

func newRig(t *testing.T, url string) *rig {
	t.Helper()
	r := &rig{T: t, settings: Settings{URL: url, Table: "t"}, sender: rand.Text()}
	r.kind, _, _ = strings.Cut(url, ":")
	r.admin = r.connect()
	return r
}

func sqliteRig(t *testing.T) *rig {
	return newRig(t, "sqlite:"+filepath.Join(t.TempDir(), "new", "test.db"))
}

func (r *rig) connect() session {
	r.Helper()
	db, err := openDatabase(r.settings)
	r.check(err)
	s, err := db.connect(r.Context())
	r.check(err)
	if r.kind == "mysql" {
		r.check(exec(r.Context(), s, "SET sql_mode = 'ANSI_QUOTES'"))
	}
	r.Cleanup(s.close)
	return s
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// pick returns the one that is for the rig's database.
func (r *rig) pick(postgres, mysql, sqlite string) string {
	return map[string]string{"postgres": postgres, "mysql": mysql, "sqlite": sqlite}[r.kind]
}

func (r *rig) exec(statements ...string) {
	r.Helper()
	for _, statement := range statements {
		r.check(exec(context.Background(), r.admin, statement)) // the test's own has ended by the time of its cleanup
	}
}

func (r *rig) query(statement string) [][]string {
	r.Helper()
	rows, err := r.admin.query(r.Context(), statement)
	r.check(err)
	return rows
}

// expect takes each row as its values between bars.
func (r *rig) expect(statement string, want ...string) {
	r.Helper()
	var got []string
	for _, row := range r.query(statement) {
		got = append(got, strings.Join(row, "|"))
	}
	if !slices.Equal(got, want) {
		r.Errorf("%s:\n got %.300q\nwant %.300q", statement, got, want)
	}
}

func (r *rig) keyed(key ...string) *rig {
	r.settings.Key = key
	return r
}

func (r *rig) destination() *Destination {
	r.Helper()
	d, err := New(r.settings)
	r.check(err)
	r.Cleanup(func() { d.Close() })
	return d
}

// pack returns the next shipment, and where its refusals will go, as the event, a space and the reason.
func (r *rig) pack(events ...string) (connector.Shipment, *[]string) {
	r.sequence++
	var batches connectortest.Batches
	for some := range slices.Chunk(events, 100) {
		batches = append(batches, []byte(strings.Join(some, "\n")+"\n"))
	}
	refused := new([]string)
	refuse := func(event []byte, reason error) error {
		*refused = append(*refused, string(event)+" "+reason.Error())
		return nil
	}
	return connector.Shipment{Sender: r.sender, Sequence: r.sequence, Resumable: true, Batches: batches, Refuse: refuse}, refused
}

// deliver does so as a new process would, and returns the refusals.
func (r *rig) deliver(events ...string) []string {
	r.Helper()
	d := r.destination()
	defer d.Close()
	shipment, refused := r.pack(events...)
	r.check(d.Probe(r.Context()))
	r.check(d.Deliver(r.Context(), shipment))
	return *refused
}

// send takes events, each followed by " ! " and part of the reason if it is to be refused.
func (r *rig) send(lines ...string) {
	r.Helper()
	var events, wanted []string
	for _, line := range lines {
		event, _, isBad := strings.Cut(line, " ! ")
		events = append(events, event)
		if isBad {
			wanted = append(wanted, line)
		}
	}
	refused := r.deliver(events...)
	isAsWanted := func(got, want string) bool {
		event, part, _ := strings.Cut(want, " ! ")
		reason, isEvent := strings.CutPrefix(got, event+" ")
		return isEvent && strings.Contains(strings.ToLower(reason), strings.ToLower(part))
	}
	if !slices.EqualFunc(refused, wanted, isAsWanted) {
		r.Errorf("refused\n%.3000s\nand should have refused\n%.3000s", strings.Join(refused, "\n"), strings.Join(wanted, "\n"))
	}
}

// fails expects an error that ends a run.
func (r *rig) fails(err error, parts ...string) {
	r.Helper()
	if err == nil || isOutage(err) {
		r.Fatalf("got %v, and should have got a final error about %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			r.Errorf("%q lacks %q", err, part)
		}
	}
}

func isOutage(err error) bool { return errors.As(err, new(*connector.OutageError)) }
