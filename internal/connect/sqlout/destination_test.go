package sqlout

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/connector"
	"example.com/garnish/connector/connectortest"
)

func TestSQLite(t *testing.T) { testDatabase(t, sqliteRig) }

// testDatabase has what holds for every database.
func testDatabase(t *testing.T, open func(*testing.T) *rig) {
	for name, test := range map[string]func(*rig){
		"a created table takes later events":         createdTableTakesLaterEvents,
		"a created table takes any name":             createdTableTakesAnyName,
		"a created table tells keys apart":           createdTableTellsKeysApart,
		"deletes create no table":                    deletesCreateNoTable,
		"an upsert replaces only its own columns":    upsertReplacesOnlyItsOwnColumns,
		"defaults and counters are the table's":      defaultsAreTheTables,
		"fields without columns":                     fieldsWithoutColumns,
		"columns chooses the fields":                 columnsChoosesFields,
		"nothing is rounded or cut":                  nothingIsRoundedOrCut,
		"constraints refuse single rows":             constraintsRefuseSingleRows,
		"a key is compared as the table does":        keyIsComparedAsTheTableDoes,
		"changes apply as if one by one":             changesApplyAsIfOneByOne,
		"a repeat refuses pages of events again":     repeatRefusesPagesAgain,
		"a table that does not suit is refused":      unsuitableTableIsRefused,
		"a passing sender leaves no entry":           passingSenderLeavesNoEntry,
		"the entry of a newer version is left alone": newerEntryIsRefused,
	} {
		t.Run(name, func(t *testing.T) { test(open(t)) })
	}
	t.Run("conformance of inserts into a missing table", func(t *testing.T) {
		connectortest.TestDestination(t, func(t *testing.T) connectortest.Destination { return open(t).fixture() })
	})
	t.Run("conformance of upserts", func(t *testing.T) {
		connectortest.TestDestination(t, func(t *testing.T) connectortest.Destination {
			r := open(t).keyed("id")
			r.exec(`CREATE TABLE t (id integer PRIMARY KEY CHECK (id > 0), "key" text, text text)`)
			fixture := r.fixture()
			fixture.Replaces = true
			fixture.Refused = []byte(`{"id":-1}`)
			return fixture
		})
	})
}

func (r *rig) fixture() connectortest.Destination {
	visible := func() (events [][]byte) {
		rows, _ := r.admin.query(r.Context(), `SELECT id, "key", text FROM t`) // there may be no table
		for _, row := range rows {
			id, _, _ := strings.Cut(row[0], ".")
			event, err := json.Marshal(map[string]any{"id": json.Number(id), "key": row[1], "text": row[2]})
			r.check(err)
			events = append(events, event)
		}
		return events
	}
	return connectortest.Destination{New: func() connector.Destination { return r.destination() }, Visible: visible}
}

func createdTableTakesLaterEvents(r *rig) {
	long := strings.Repeat("é", 70_000)
	d := r.keyed("id").destination()
	d.Expect([]string{"_miss", "_deleted", "rare"})
	first, _ := r.pack(`{"id":1,"n":1,"s":"a","late":null,"ok":true,"at":"2024-01-01T10:00:00+02:00","o":{"a":1},"fine":"2024-01-01T10:00:00.123456789Z"}`)
	r.check(d.Deliver(r.Context(), first))
	r.send(
		`{"id":9007199254740993,"n":1.5,"s":"`+long+`","late":{"a":2},"ok":false,"at":"2024-01-01T10:00:00.000001Z","o":"x","rare":7}`,
		`{"id":18446744073709551617,"n":12345678901234567890.123456789,"s":5,"late":"text","o":[1],"_miss":{"c":"unknown_key"}}`,
	)
	r.expect("SELECT id, s, late, rare, fine FROM t ORDER BY id",
		"1|a|||2024-01-01T10:00:00.123456789Z", "9007199254740993|"+long+`|{"a":2}|7|`, "18446744073709551617|5|text||")
	r.expect("SELECT "+r.pick("n", "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM n))", "n")+" FROM t ORDER BY id", "1", "1.5", "12345678901234567890.123456789")
	r.expect("SELECT count(*) FROM t WHERE ok", "1")
	r.expect("SELECT count(*) FROM t WHERE at = "+r.pick("'2024-01-01 08:00Z'", "'2024-01-01 08:00'", "'2024-01-01T10:00:00+02:00'"), "1")
	r.expect("SELECT o FROM t WHERE id > 1 ORDER BY id", `"x"`, "[1]")
	r.expect("SELECT "+r.pick("_miss->>'c'", "JSON_VALUE(_miss, '$.c')", "_miss->>'c'")+" FROM t WHERE _miss IS NOT NULL", "unknown_key")
}

func createdTableTakesAnyName(r *rig) {
	r.settings.Table = `"my.ta""b` + "`" + `le?"`
	long := strings.Repeat("n", 70)
	names := []string{"order", "a", "A", "", "xmin", "end ", "🙂", `"); DROP TABLE t; --`, "`?", "$1", "a.b", "nul\x00", long + "1", long + "2"}
	var members []string
	for i, name := range names {
		quoted, err := json.Marshal(name)
		r.check(err)
		members = append(members, fmt.Sprintf(`%s:"%d"`, quoted, i))
	}
	event := "{" + strings.Join(members, ",") + "}"
	r.keyed("order").send(event, event)
	r.expect("SELECT * FROM "+r.settings.Table, "0|1|2|3|4|5|6|7|8|9|10|11|12|13")
}

func createdTableTellsKeysApart(r *rig) {
	var events []string
	for i, key := range []string{"a", "A", "a ", "á", "", `\\N`, `a\t\n`} {
		events = append(events, fmt.Sprintf(`{"k":"%s","at":{"n":9007199254740992},"v":"%d"}`, key, i))
	}
	r.keyed("k", "at.n").send(events...)
	r.send(
		`{"k":"a","at":{"n":9007199254740993},"v":"7"}`,
		`{"k":"a","at":{"n":9007199254740993},"_deleted":true}`,
		`{"k":"A","at":{"n":9007199254740992},"other":1,"_deleted":true}`,
		`{"k":null,"at":{"n":1}} ! is null`, `{"at":{"n":1}} ! no field "k"`, `{"k":"a","_deleted":true} ! no field "at.n"`, `{"k":[1],"at":{"n":1}} ! an array`,
	)
	r.expect("SELECT v FROM t ORDER BY v", "0", "2", "3", "4", "5", "6")
}

func deletesCreateNoTable(r *rig) {
	late, _ := r.keyed("id").pack(`{"id":1,"_deleted":true}`)
	r.check(r.destination().Deliver(r.Context(), late))
	r.send(`{"id":1,"name":"Ann"}`)
	r.check(r.destination().Deliver(r.Context(), late))
	r.expect("SELECT name FROM t", "Ann")
}

func upsertReplacesOnlyItsOwnColumns(r *rig) {
	r.exec("CREATE TABLE t (id integer PRIMARY KEY, a text, b text, c varchar(9) DEFAULT 'none', notes text)",
		"INSERT INTO t (id, notes) VALUES (1, 'theirs')")
	r.keyed("id").send(`{"id":1,"a":"1","b":"1","c":"1"}`, `{"id":2,"a":"2","b":"2"}`, `{"id":2,"a":"3","c":null}`)
	r.send(`{"id":1,"a":"4"}`)
	r.expect("SELECT * FROM t ORDER BY id", "1|4||none|theirs", "2|3|||")
	const unchanged = `"__debezium_unavailable_value"`
	r.send(`{"id":3,"a":"5"}`, `{"id":3,"a":`+unchanged+`,"b":"6"}`, `{"id":1,"a":`+unchanged+`,"b":"7"}`, `{"id":2}`)
	r.expect("SELECT id, a, b FROM t ORDER BY id", "1|4|7", "2||", "3|5|6")
}

func defaultsAreTheTables(r *rig) {
	counter := r.pick("integer GENERATED BY DEFAULT AS IDENTITY", "integer AUTO_INCREMENT", "integer")
	r.exec("CREATE TABLE t (id " + counter + " PRIMARY KEY, n integer NOT NULL DEFAULT 7, twice integer GENERATED ALWAYS AS (n * 2) STORED, userId integer)")
	r.send(`{}`, `{"n":1,"userId":5}`, `{"id":null,"twice":null}`, `{"id":50,"n":2,"n":3}`, `{"twice":1} ! generates`, `{"userid":1,"USERID":2} ! both`)
	r.expect("SELECT * FROM t ORDER BY id", "1|7|14|", "2|1|2|5", "3|7|14|", "50|3|6|")
	r.send(`{"n":null} ! null`)
}

func fieldsWithoutColumns(r *rig) {
	r.exec("CREATE TABLE t (id integer PRIMARY KEY)")
	r.send(`{"id":1,"_deleted":true} ! set the output's key`)
	d := r.keyed("id").destination()
	r.send(`{"id":1,"x":null,"_revision":1,"_op":"u","_deleted":false}`, `{"id":2,"_miss":{}} ! reasons: false`)
	for _, want := range []int{1, 0} {
		shipment, refused := r.pack(`{"id":3,"x":1}`)
		r.check(d.Deliver(r.Context(), shipment))
		if len(*refused) != want {
			r.Errorf("refused %q", *refused)
		}
		if want == 1 {
			r.exec("ALTER TABLE t ADD COLUMN x integer")
		}
	}
	r.expect("SELECT * FROM t ORDER BY id", "1|", "3|1")
}

func columnsChoosesFields(r *rig) {
	r.settings.Columns = []string{"user.name", "later"}
	r.keyed("id").send(`{"id":1,"user":{"name":"Ann","age":3},"secret":1}`)
	r.send(`{"id":2,"later":"yes"}`)
	r.expect("SELECT * FROM t ORDER BY id", "1|Ann|", "2||yes")
}

func nothingIsRoundedOrCut(r *rig) {
	r.exec("CREATE TABLE t (i bigint, d decimal(10,2), f double precision, s varchar(3), raw " + r.pick("bytea", "blob", "blob") + ")")
	r.send(
		`{"i":1.0,"d":1.250,"f":0.1,"s":"ééé","raw":"AP8="}`, `{"i":"9223372036854775807","d":125e-2,"f":1e2,"s":12}`, `{"i":-2e3}`,
		`{"i":1.5} ! whole`, `{"i":"x"} ! not a number`, `{"i":"007"} ! not a number`, `{"i":9223372036854775809} ! `, `{"i":1e999999999} ! range`,
		`{"f":9007199254740993} ! lost`, `{"f":1e999} ! range`, `{"f":1e-999} ! range`, `{"d":0.12345678901234567891} ! `, `{"raw":"?"} ! base64`,
	)
	r.expect("SELECT i, d, f, s, "+r.pick("upper(encode(raw, 'hex'))", "hex(raw)", "hex(raw)")+" FROM t ORDER BY i",
		"-2000||||", "1|1.25|0.1|ééé|00FF", "9223372036854775807|1.25|100|12|")
}

func constraintsRefuseSingleRows(r *rig) {
	deferred := r.pick(" DEFERRABLE INITIALLY DEFERRED", "", " DEFERRABLE INITIALLY DEFERRED")
	r.exec("CREATE TABLE parent (id integer PRIMARY KEY)", "INSERT INTO parent VALUES (1)",
		"CREATE TABLE t (id integer PRIMARY KEY, mail varchar(9) NOT NULL UNIQUE, n integer, p integer, CONSTRAINT positive CHECK (n > 0), "+
			"FOREIGN KEY (p) REFERENCES parent (id)"+deferred+")",
		"CREATE TABLE child (t integer, FOREIGN KEY (t) REFERENCES t (id))")
	taken := r.pick("(mail)=(a)", "duplicate entry 'a'", "t.mail")
	r.keyed("id").send(
		`{"id":1,"mail":"a","n":1,"p":1}`, `{"id":2,"mail":"a","n":9} ! `+taken, `{"id":3} ! mail`, `{"id":4,"mail":"d","p":2} ! foreign key`,
		`{"id":5,"mail":"e","n":5}`, `{"id":5,"mail":"e","n":-1} ! positive`, `{"id":5,"mail":"a"} ! `+taken,
	)
	r.send(`{"id":6,"mail":"f","n":-1} ! positive`, `{"id":6,"mail":"f","n":6}`)
	r.exec("INSERT INTO child VALUES (1)")
	r.send(`{"id":1,"_deleted":true} ! foreign key`, `{"id":6,"_deleted":true}`, `{"id":7,"mail":"f","n":7}`)
	r.expect("SELECT id, mail, n FROM t ORDER BY id", "1|a|1", "5|e|5", "7|f|7")
}

func keyIsComparedAsTheTableDoes(r *rig) {
	if r.kind == "postgres" {
		r.exec("CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
	}
	r.exec("CREATE TABLE t (k varchar(9) COLLATE " + r.pick("folded", "utf8mb4_general_ci", "NOCASE") + ", n decimal(9,2), v text, UNIQUE (n, k))")
	r.keyed("k", "n").send(
		`{"k":"a","n":1.5,"v":"1"}`, `{"k":"A","n":1.50,"_deleted":true}`,
		`{"k":"b","n":1,"v":"2"}`, `{"k":"B","n":"1.0","v":"3"}`, `{"k":"éa","n":1,"v":"4"}`, `{"k":"éA","n":1e0,"_deleted":true}`,
	)
	r.expect("SELECT v FROM t", "3")
}

// changesApplyAsIfOneByOne has shipments of several chunks, with and without bad rows.
func changesApplyAsIfOneByOne(r *rig) { applyRandomChanges(r, 2500, 0, 3, 300) }

// applyRandomChanges sends a shipment for each share of bad events, per thousand.
func applyRandomChanges(r *rig, events int, badShares ...int) {
	r.exec("CREATE TABLE t (id integer PRIMARY KEY, n integer DEFAULT 0 CHECK (n >= 0), pad text)")
	random := rand.New(rand.NewPCG(1, 2))
	last := map[int]int{}
	for _, badPerMille := range badShares {
		var lines []string
		for n := range events {
			id := random.IntN(400)
			switch {
			case random.IntN(1000) < badPerMille:
				lines = append(lines, fmt.Sprintf(`{"id":%d,"n":%d} ! `, id, -1-n))
			case random.IntN(8) == 0:
				lines = append(lines, fmt.Sprintf(`{"id":%d,"_deleted":true}`, id))
				delete(last, id)
			default:
				lines = append(lines, fmt.Sprintf(`{"id":%d,"n":%d,"pad":"%0600d"}`, id, n, n))
				last[id] = n
			}
		}
		r.keyed("id").send(lines...)
		var want []string
		for _, id := range slices.Sorted(maps.Keys(last)) {
			want = append(want, fmt.Sprintf("%d|%d", id, last[id]))
		}
		r.expect("SELECT id, n FROM t ORDER BY id", want...)
	}
}

func repeatRefusesPagesAgain(r *rig) {
	r.exec("CREATE TABLE t (n integer)")
	var events []string
	for n := range 2*refusalsPerPage + 1 {
		events = append(events, `{"n":1}`, fmt.Sprintf(`{"n":"é\n%d"}`, n))
	}
	shipment, refused := r.pack(events...)
	r.check(r.destination().Deliver(r.Context(), shipment))
	first := *refused
	*refused = nil
	r.check(r.destination().Deliver(r.Context(), shipment))
	if len(first) != len(events)/2 || !slices.Equal(*refused, first) {
		r.Errorf("refused %d events, and then %d that are not the same", len(first), len(*refused))
	}
	r.send(`{"n":1}`)
	r.expect("SELECT count(*) FROM garnish_ledger", "1")
}

func unsuitableTableIsRefused(r *rig) {
	r.exec("CREATE TABLE t (a varchar(9), b integer, UNIQUE (a, b))",
		r.pick("CREATE UNIQUE INDEX part ON t (a) WHERE b > 0", "CREATE UNIQUE INDEX part ON t (a(3))", "CREATE UNIQUE INDEX part ON t (a) WHERE b > 0"))
	r.fails(r.keyed("a").destination().Probe(r.Context()), "table t", "CREATE UNIQUE INDEX")
	r.fails(r.keyed("c").destination().Probe(r.Context()), `"c", which is in key`)
	r.settings.Columns = []string{"d"}
	r.fails(r.keyed("b", "a").destination().Probe(r.Context()), `"d", which is in columns`)
}

func passingSenderLeavesNoEntry(r *rig) {
	d := r.keyed("id").destination()
	for _, event := range []string{`{"id":1,"a":"first"}`, `{"id":1}`} {
		shipment, _ := r.pack(event, `{"id":null}`)
		shipment.Resumable = false
		d.takesTurns.Store(true)
		r.check(d.Deliver(r.Context(), shipment))
	}
	r.expect("SELECT count(*) FROM garnish_ledger", "0")
	r.expect("SELECT count(*), count(a) FROM t", "1|0")
}

func newerEntryIsRefused(r *rig) {
	r.send(`{"n":1}`)
	r.exec("UPDATE garnish_ledger SET version = 2")
	shipment, _ := r.pack(`{"n":2}`)
	r.fails(r.destination().Deliver(r.Context(), shipment), "newer Garnish")
	r.expect("SELECT count(*) FROM t", "1")
}

func TestAProbeCreatesNoFile(t *testing.T) {
	r := sqliteRig(t)
	r.check(r.destination().Probe(t.Context()))
	r.expect("SELECT name FROM sqlite_master")
	path := filepath.Join(t.TempDir(), "missing.db")
	r.settings.URL = "sqlite:" + path
	r.check(r.destination().Probe(t.Context()))
	if _, err := os.Stat(path); err == nil {
		t.Error("the probe has created the file")
	}
}

func TestAFileThatAnInputReadsNeedsItsLog(t *testing.T) {
	r := sqliteRig(t)
	r.settings.IsAlsoRead = true
	d := r.destination()
	r.check(d.Probe(t.Context()))
	r.check(d.Close())
	r.exec("PRAGMA journal_mode = delete")
	r.fails(r.destination().Probe(t.Context()), "journal_mode = WAL")
}

func TestARollbackOfTheWholeTransactionEndsTheDelivery(t *testing.T) {
	r := sqliteRig(t)
	r.exec("CREATE TABLE t (n integer NOT NULL ON CONFLICT ROLLBACK)")
	shipment, _ := r.pack(`{"n":1}`, `{"n":null}`, `{"n":2}`)
	r.fails(r.destination().Deliver(t.Context(), shipment), "roll back the whole transaction")
	r.expect("SELECT n FROM t")
}
