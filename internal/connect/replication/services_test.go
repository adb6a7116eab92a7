//go:build services

package replication

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/connector"
	"example.com/garnish/connector/connectortest"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/sql"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/pgtest"
)

// rig is a database with a table t, and the settings that follow it.
type rig struct {
	*pgtest.Database
	t      *testing.T
	config Config
}

func newRig(t *testing.T, statements string) *rig {
	db := pgtest.New(t, statements)
	slot := SlotOfInput(db.Name, "in", "/state")
	return &rig{Database: db, t: t, config: Config{
		URL: db.URL, Table: "t", Mode: Durable, Events: true, Dir: t.TempDir(),
		Slots: Slots{Own: slot, All: []string{slot}}, Log: slog.New(slog.DiscardHandler),
	}}
}

func (r *rig) source() *Source {
	s, err := New(r.config)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { s.Close() })
	return s
}

// tap is an open reader.
type tap struct {
	connector.Acknowledger
	t        *testing.T
	position []byte
	changes  []envelope
}

type envelope struct {
	Op            string
	Before, After json.RawMessage
	position      []byte
}

func openTap(t *testing.T, s *Source, after []byte) (*tap, error) {
	reader, err := s.Open(t.Context(), "", after)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { reader.Close() })
	return &tap{Acknowledger: reader.(connector.Acknowledger), t: t, position: after}, nil
}

func (r *rig) open(after []byte) *tap {
	r.t.Helper()
	opened, err := openTap(r.t, r.source(), after)
	if err != nil {
		r.t.Fatal(err)
	}
	return opened
}

func (r *rig) refuses(after []byte, words string) {
	r.t.Helper()
	_ = r.refusal(after, words) // which has checked it
}

func (r *rig) refusal(after []byte, words string) error {
	r.t.Helper()
	_, err := openTap(r.t, r.source(), after)
	if err == nil || !strings.Contains(err.Error(), words) {
		r.t.Fatalf("got %v, want %q", err, words)
	}
	return err
}

// step reads once, and reports whether it has caught up.
func (p *tap) step() (bool, error) {
	records, err := p.Read(p.t.Context())
	caughtUp := errors.Is(err, connector.ErrCaughtUp)
	if err != nil && !caughtUp {
		return false, err
	}
	for _, record := range records {
		p.position = slices.Clone(record.Position)
		if record.JSON == nil {
			continue
		}
		c := envelope{position: p.position}
		if err := json.Unmarshal(record.JSON, &c); err != nil {
			return false, err
		}
		p.changes = append(p.changes, c)
	}
	return caughtUp, nil
}

func (p *tap) catchUp() error {
	for {
		if caughtUp, err := p.step(); caughtUp || err != nil {
			return err
		}
	}
}

// take catches up, and returns the changes since the last call.
func (p *tap) take() []envelope {
	p.t.Helper()
	if err := p.catchUp(); err != nil {
		p.t.Fatal(err)
	}
	changes := p.changes
	p.changes = nil
	return changes
}

// expect takes changes, each written as its op and its row.
func (p *tap) expect(want ...string) {
	p.t.Helper()
	var got []string
	for _, c := range p.take() {
		row := c.After
		if c.Op == "d" {
			row = c.Before
		}
		got = append(got, c.Op+" "+string(row))
	}
	if !slices.Equal(got, want) {
		p.t.Fatalf("got  %.200q\nwant %.200q", got, want)
	}
}

// rowsOnly takes rows out of their envelopes.
type rowsOnly struct{ *Source }

func (s rowsOnly) Open(ctx context.Context, partition string, after []byte) (connector.Reader, error) {
	reader, err := s.Source.Open(ctx, partition, after)
	if err != nil {
		return nil, err
	}
	return rowReader{reader.(connector.Acknowledger)}, nil
}

type rowReader struct{ connector.Acknowledger }

func (r rowReader) Read(ctx context.Context) ([]connector.Record, error) {
	records, err := r.Acknowledger.Read(ctx)
	for i := range records {
		records[i].JSON = event.Member(records[i].JSON, "after")
	}
	return records, err
}

func TestConformance(t *testing.T) {
	connectortest.TestSource(t, func(t *testing.T) connectortest.Source {
		r := newRig(t, "create table t (id int primary key, key text, text text)")
		return connectortest.Source{
			New: func() connector.Source { return rowsOnly{r.source()} },
			Add: func(events []connectortest.Event) {
				text, _ := json.Marshal(events)
				r.Exec("insert into t select * from json_populate_recordset(null::t, $json$" + string(text) + "$json$)")
			},
		}
	})
}

func TestRowsAreSpeltAsAQuerySpellsThem(t *testing.T) {
	const table = `"Odd ""one"""."it's.a table"`
	values := []string{
		"12345678901234567890.1200", "9223372036854775807", "0.1::float8 + 0.2", "'NaN'::numeric", "true", "null::int", "''::text",
		`E'two\nlines "大" \\'::text`, "'ab'::char(4)", `'\x00ff'::bytea`, "'2024-01-31'::date", "'2024-01-01 10:00:00.123456+02'::timestamptz",
		"'2024-01-01 10:00'::timestamp", "'infinity'::timestamptz", "'1 day 2 hours'::interval", `E'{"a":\n [1.0, null]}'::json`,
		"array[[1,2],[3,null]]", "array['ok'::mood]", "5::cents", "'[1,5)'::int4range", "'10.0.0.0/8'::cidr", "12.5::money",
	}
	for i := range values {
		values[i] += fmt.Sprintf(` as "c ""%d"""`, i)
	}
	r := newRig(t, `create type mood as enum ('ok'); create domain cents as bigint; create schema "Odd ""one""";
		create table `+table+` as select `+strings.Join(values, ", ")+`; alter table `+table+` replica identity full`)
	r.Exec(fmt.Sprintf(`alter database %s set datestyle = 'German'; alter database %[1]s set bytea_output = escape;
		alter database %[1]s set timezone = 'Asia/Kolkata'; alter database %[1]s set extra_float_digits = -5`, r.Name))
	r.config.Table = `Odd "one"."it's.a table"`
	r.config.Publication = `it's "odd", too`
	query, err := sql.New("query", config.SQL{URL: r.URL, Table: r.config.Table}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer query.Close()
	rows, err := query.Fetch(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	want := string(rows[0])
	in := r.open(nil)
	r.Exec("insert into " + table + " select * from " + table + "; delete from " + table)
	in.expect("r "+want, "c "+want, "d "+want, "d "+want)
}

func TestEveryKindOfChange(t *testing.T) {
	r := newRig(t, `create table t (id int primary key, n int, big text, twice int generated always as (2 * n) stored);
		alter table t alter big set storage external; insert into t values (1, 1, repeat('x', 5000))`)
	big := `"big":"` + strings.Repeat("x", 5000) + `"`
	in := r.open(nil)
	in.expect(`r {"id":1,"n":1,` + big + `}`)
	r.Exec("update t set n = 2")
	in.expect(`u {"id":1,"n":2,` + big + `}`)
	r.Exec("update t set id = 7")
	in.expect(`d {"id":1}`, `c {"id":7,"n":2,`+big+`}`)
	r.Exec("update t set n = 3; alter table t drop big; create type mood as enum ('ok'); alter table t add m mood[]; update t set m = '{ok}'")
	if err := in.catchUp(); err != nil { // it may have looked for the column that is gone
		in.Close()
		in = r.open(in.position)
	}
	in.expect(`u {"id":7,"n":3,"big":null}`, `u {"id":7,"n":3,"m":["ok"]}`)
	r.Exec("delete from t; truncate t")
	in.expect(`d {"id":7}`, "t null")
}

func TestAPartitionedTableIsOne(t *testing.T) {
	r := newRig(t, `create table t (id int, part int, primary key (id, part)) partition by list (part);
		create table one partition of t for values in (1); create table two (part int not null, id int not null);
		alter table t attach partition two for values in (2); insert into t values (5, 1)`)
	r.config.Events = false
	in := r.open(nil)
	r.Exec("update t set part = 2")
	in.expect(`r {"id":5,"part":1}`, `d {"id":5,"part":1}`, `c {"id":5,"part":2}`)
	in.Close()
	r.Exec("truncate two")
	r.refuses(in.position, "has been altered")
}

func TestItResumesInsideATransaction(t *testing.T) {
	r := newRig(t, "create table t (id int primary key)")
	in := r.open(nil)
	r.Exec("insert into t select generate_series(1, 5000)")
	r.Exec("update t set id = 0 where id = 1")
	all := in.take()
	for _, at := range []int{0, 2500, 4999, 5000, 5001} {
		in.Close()
		in = r.open(all[at].position)
		if err := in.Acknowledge(t.Context(), all[at].position); err != nil {
			t.Fatal(err)
		}
		same := func(a, b envelope) bool {
			return slices.Equal(a.position, b.position) && slices.Equal(a.After, b.After)
		}
		if rest := in.take(); !slices.EqualFunc(rest, all[at+1:], same) {
			t.Fatalf("after change %d of %d come %d", at+1, len(all), len(rest))
		}
	}
}

func TestTheSlotMovesOnlyAsFarAsAcknowledged(t *testing.T) {
	r := newRig(t, "create table t (id int primary key); create table other (n int)")
	in := r.open(nil)
	in.expect()
	confirmed := func(test string) bool {
		return r.Column("select confirmed_flush_lsn " + test + " from pg_replication_slots where database = current_database()")[0] == "t"
	}
	before := r.Column("select pg_current_wal_lsn()")[0]
	r.Exec("insert into other select generate_series(1, 1000)")
	after := r.Column("select pg_current_wal_lsn()")[0]
	in.expect()
	if !confirmed("<= '" + before + "'") {
		t.Fatal("the slot has moved by itself")
	}
	testkit.Eventually(t, "the slot of a quiet table to move", func() bool {
		in.expect()
		return in.Acknowledge(t.Context(), in.position) == nil && confirmed(">= '"+after+"'")
	})
}

func TestItCatchesUpWithCommitsThatAreNotFlushed(t *testing.T) {
	r := newRig(t, "create table t (id int primary key); create table other (n int)")
	r.Exec("alter database " + r.Name + " set synchronous_commit = off; set synchronous_commit = off")
	in := r.open(nil)
	in.expect()
	open := pgtest.Connect(t, r.URL)
	r.Exec("insert into t values (1)")
	open.Exec("begin; insert into other values (1)")
	in.expect(`c {"id":1}`)
}

func TestALostPositionIsNeverPassedOver(t *testing.T) {
	for words, harm := range map[string]string{
		"no longer exists":        "select pg_drop_replication_slot('SLOT')",
		"has moved on":            "select pg_replication_slot_advance('SLOT', pg_current_wal_lsn())",
		"has been replaced":       "drop table t; create table t (id int primary key)",
		"publication has changed": "alter publication p drop table t; insert into t values (2); alter publication p add table t",
	} {
		t.Run(words, func(t *testing.T) {
			r := newRig(t, "create table t (id int primary key)")
			r.config.Publication = "p"
			in := r.open(nil)
			in.expect()
			in.Close()
			r.Exec("insert into t values (1)")
			testkit.Eventually(t, "the slot to be free", func() bool { return r.Try(strings.ReplaceAll(harm, "SLOT", r.config.Slots.Own)) == nil })
			if err := r.refusal(in.position, words); !errors.Is(err, connector.ErrPositionLost) {
				t.Errorf("%v is no lost position", err)
			}
		})
	}
}

func TestRefusalsLeaveNothingBehind(t *testing.T) {
	r := newRig(t, `create table bare (id int); create table deferred (id int primary key deferrable); create view v as select 1;
		create unlogged table fast (id int primary key); create table parent (id int primary key); create table child () inherits (parent);
		create table split (id int) partition by list (id); create table piece partition of split default; alter table split replica identity full;
		create table t (id int primary key)`)
	for table, words := range map[string]string{
		"bare": "REPLICA IDENTITY FULL", "deferred": "not deferrable", "v": "is no table", "fast": "unlogged",
		"parent": "inherit", "split": "piece has no replica identity", "T": `there is no table "T"`,
	} {
		r.config.Table = table
		r.refuses(nil, words)
	}
	r.config.Table = "t"
	r.config.Mode = Trial
	r.open(nil).expect()

	r.config.Mode = Durable
	r.Exec("create role " + r.Name + " login password 'secret'")
	defer r.Exec("drop owned by " + r.Name + "; drop role " + r.Name)
	address, _ := url.Parse(r.URL)
	address.User = url.UserPassword(r.Name, "secret")
	r.config.URL = address.String()
	r.refuses(nil, "ALTER ROLE")
	r.Exec("alter role " + r.Name + " replication")
	r.refuses(nil, "have its owner run this: CREATE PUBLICATION")
	if left := append(r.Slots(), r.Publications()...); left != nil {
		t.Errorf("there are %q", left)
	}
	r.Exec("create publication p for table t; grant select on t to " + r.Name + "; alter table t enable row level security")
	r.config.Publication = "p"
	r.refuses(nil, "BYPASSRLS")
}

func TestTheUsersSlotAndPublicationServe(t *testing.T) {
	r := newRig(t, `create table t (id int primary key, secret text); create table other (id int primary key);
		create publication p for table t (id) where (id < 10), other`)
	r.Exec("select pg_create_logical_replication_slot('" + r.Name + "', 'pgoutput')")
	r.Exec("insert into t values (1, 'a'), (11, 'b')")
	r.config.Publication = "p"
	r.config.Slots = Slots{Own: r.Name, Named: true}
	in := r.open(nil)
	r.Exec("insert into t values (2, 'a'), (12, 'b'); insert into other values (3); truncate other")
	in.expect(`r {"id":1}`, `c {"id":2}`)
	testkit.Eventually(t, "the snapshot's slot to go", func() bool { return slices.Equal(r.Slots(), []string{r.Name}) })
	if _, outage := errors.AsType[*connector.OutageError](r.refusal(in.position, "is in use")); !outage {
		t.Error("a slot that is in use is not waited for")
	}
}

func TestANamedCopyOfTheSlotKeepsAPosition(t *testing.T) {
	r := newRig(t, "create table t (id int primary key)")
	in := r.open(nil)
	in.expect()
	r.Exec(fmt.Sprintf("select pg_copy_logical_replication_slot('%s', '%s')", r.config.Slots.Own, r.Name))
	r.Exec("insert into t values (1)")
	r.config.Slots = Slots{Own: r.Name, Named: true}
	r.open(in.position).expect(`c {"id":1}`)
	in.expect(`c {"id":1}`)
}

func TestReadersShareATemporarySlot(t *testing.T) {
	r := newRig(t, "create table t (id int primary key, pad text)")
	r.config.Mode, r.config.Events = Temporary, false
	source := r.source()
	var taps []*tap
	for id := range 3 {
		r.Exec(fmt.Sprintf("insert into t values (%d)", -id))
		in, err := openTap(t, source, nil)
		if err != nil || in.catchUp() != nil {
			t.Fatal(err)
		}
		taps = append(taps, in)
	}
	testkit.Eventually(t, "one slot to be left", func() bool { return len(r.Slots()) == 1 })
	const rows = 2 * trunkBytes / 1000
	r.Exec(fmt.Sprintf("insert into t select n, repeat('x', 1000) from generate_series(1, %d) n", rows))
	failures := make(chan error)
	for _, in := range taps {
		go func() { failures <- in.catchUp() }()
	}
	for range taps {
		if err := <-failures; err != nil {
			t.Error(err)
		}
	}
	for i, in := range taps {
		if got := len(in.take()); got != 3+rows {
			t.Errorf("reader %d has %d changes of %d", i, got, 3+rows)
		}
		in.Close()
	}
	testkit.Eventually(t, "the slot to go", func() bool { return r.Slots() == nil })
}
