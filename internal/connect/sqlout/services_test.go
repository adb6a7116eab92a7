//go:build services

package sqlout

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/testkit"
)

func uniqueName() string { return "sqlout_" + strings.ToLower(rand.Text()[:12]) }

func postgresRig(t *testing.T) *rig {
	schema := uniqueName()
	r := newRig(t, testkit.Service(t, "GARNISH_TEST_POSTGRES")+"?timezone=UTC&search_path="+schema)
	r.exec("CREATE SCHEMA " + schema)
	t.Cleanup(func() { r.exec("DROP SCHEMA " + schema + " CASCADE") })
	return r
}

func mysqlRig(t *testing.T) *rig {
	name := uniqueName()
	server := newRig(t, testkit.Service(t, "GARNISH_TEST_MYSQL"))
	server.exec("CREATE DATABASE " + name + " CHARACTER SET utf8mb4")
	t.Cleanup(func() { server.exec("DROP DATABASE " + name) })
	return newRig(t, server.settings.URL[:strings.LastIndex(server.settings.URL, "/")+1]+name)
}

func TestPostgresOutput(t *testing.T) { testServer(t, postgresRig) }
func TestMySQLOutput(t *testing.T)    { testServer(t, mysqlRig) }

func testServer(t *testing.T, open func(*testing.T) *rig) {
	t.Parallel()
	testDatabase(t, open)
	for name, test := range map[string]func(*rig){
		"lengths, places and times are kept":       lengthsAndTimesAreKept,
		"a trigger refuses and changes rows":       triggerRefusesRows,
		"a deadlock makes senders take turns":      deadlockMakesSendersTakeTurns,
		"a sender does not wait for its neighbour": senderDoesNotWaitForItsNeighbour,
		"a table in another schema":                tableInAnotherSchema,
	} {
		t.Run(name, func(t *testing.T) { test(open(t)) })
	}
}

func lengthsAndTimesAreKept(r *rig) {
	r.exec("CREATE TABLE t (d decimal(5,2), s varchar(3), day date, at " + r.pick("timestamp(3)", "datetime(3)", "") + ", clock time(0))")
	r.send(
		`{"day":"2024-01-31T00:00:00Z","at":"2024-01-31T10:00:00.120+02:00","clock":"10:00:00.000"}`,
		`{"d":1.005} ! rounded`, `{"d":1000} ! `, `{"s":"abcd"} ! too long`, `{"s":"abc "} ! too long`,
		`{"day":"2024-01-31T10:00:00Z"} ! time of day`, `{"day":"01/02/2024"} ! `, `{"day":"2024-02-30"} ! `, `{"at":"now"} ! not a date`,
		`{"at":1700000000} ! not a date`, `{"at":"2024-01-31T10:00:00.1234Z"} ! decimals`, `{"clock":"10:00:00.5"} ! decimals`, `{"clock":"x"} ! `,
	)
	r.expect("SELECT day, clock FROM t WHERE at = '2024-01-31 08:00:00.12'", "2024-01-31|10:00:00")
}

func triggerRefusesRows(r *rig) {
	r.exec("CREATE TABLE t (id integer PRIMARY KEY, n integer)")
	if r.kind == "postgres" {
		r.exec(`CREATE FUNCTION guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF NEW.id = 13 THEN RAISE 'unlucky' USING ERRCODE = 'ZZ001'; END IF; NEW.n = 2 * NEW.id; RETURN NEW; END $$`,
			"CREATE TRIGGER guard BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION guard()")
	} else {
		r.exec(`CREATE TRIGGER guard BEFORE INSERT ON t FOR EACH ROW BEGIN
			IF NEW.id = 13 THEN SIGNAL SQLSTATE 'ZZ001' SET MESSAGE_TEXT = 'unlucky'; END IF; SET NEW.n = 2 * NEW.id; END`)
	}
	r.keyed("id").send(`{"id":12}`, `{"id":13} ! unlucky`, `{"id":14}`)
	r.expect("SELECT n FROM t ORDER BY id", "24", "28")
}

// deadlockMakesSendersTakeTurns has two senders write a row each, wait for one another, and then write the other's.
func deadlockMakesSendersTakeTurns(r *rig) {
	r.exec("CREATE TABLE t (id integer PRIMARY KEY, pad " + r.pick("text", "longtext", "") + ")")
	r.keyed("id").send(`{"id":1}`, `{"id":2}`)
	arrived := [2]chan struct{}{make(chan struct{}), make(chan struct{})}
	outcomes := make(chan error, 2)
	destinations := [2]*Destination{r.destination(), r.destination()}
	for i, d := range destinations {
		events := []string{fmt.Sprintf(`{"id":%d,"pad":"%s"}`, 1+i, strings.Repeat("x", chunkBytes)), `{"id":null}`}
		for range 100 {
			events = append(events, fmt.Sprintf(`{"id":%d}`, 1+i))
		}
		shipment, _ := r.pack(append(events, fmt.Sprintf(`{"id":%d}`, 2-i))...)
		shipment.Sender = fmt.Sprint("neighbour", i)
		shipment.Refuse = func([]byte, error) error {
			close(arrived[i])
			select {
			case <-arrived[1-i]:
				return nil
			case <-time.After(testkit.Patience):
				return errors.New("one sender has held up the other")
			}
		}
		go func() { outcomes <- deliverTwice(r.Context(), d, shipment) }()
	}
	r.check(<-outcomes)
	r.check(<-outcomes)
	if destinations[0].takesTurns.Load() == destinations[1].takesTurns.Load() {
		r.Error("exactly one sender should have met the deadlock")
	}
}

// senderDoesNotWaitForItsNeighbour delivers while the sender whose rows follow in the ledger is in mid-shipment.
func senderDoesNotWaitForItsNeighbour(r *rig) {
	r.exec("CREATE TABLE t (n integer)")
	r.sender = "b"
	outer, _ := r.pack(`{"n":"x"}`)
	r.sender = "a"
	outer.Refuse = func([]byte, error) error {
		r.send(`{"n":"x"} ! number`)
		r.send(`{"n":1}`)
		return nil
	}
	r.check(r.destination().Deliver(r.Context(), outer))
}

func deliverTwice(ctx context.Context, d *Destination, shipment connector.Shipment) error {
	if err := d.Deliver(ctx, shipment); !isOutage(err) {
		return err
	}
	shipment.Refuse = func([]byte, error) error { return nil }
	return d.Deliver(ctx, shipment)
}

func tableInAnotherSchema(r *rig) {
	schema := uniqueName()
	r.settings.Table = schema + ".t"
	r.fails(r.destination().Probe(r.Context()), schema)
	r.exec("CREATE SCHEMA " + schema)
	defer r.exec("DROP SCHEMA " + schema + r.pick(" CASCADE", "", ""))
	r.send(`{"s":"a"}`)
	r.expect("SELECT s, version FROM "+schema+".t, "+schema+".garnish_ledger", "a|1")
}

func TestPostgresTakesItsOwnTypes(t *testing.T) {
	r := postgresRig(t)
	r.settings.Table = "T"
	r.exec("CREATE TYPE mood AS ENUM ('ok')", "CREATE DOMAIN cents AS numeric(6,2) NOT NULL DEFAULT 1 CHECK (VALUE > 0)",
		`CREATE TABLE T (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, c cents, m mood, tags text[], ns numeric(3,1)[],
			u uuid, j json, s text, b boolean, pad char(3), tens numeric(3,-1)) PARTITION BY RANGE (id)`,
		"CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10)")
	r.send(`{"id":1} ! generates`)
	good := `"c":2.5,"m":"ok","tags":["a b",null,"NULL","\"\\{"],"ns":[[1.5],[2]],"u":"A0EEBC999C0B4EF8BB6D6BB9BD380A11","j":"x","s":"\\.\r\n","b":true,"pad":"ab","tens":20}`
	r.keyed("id").send(`{"id":1,` + good)
	r.send(`{"id":2,`+good, `{"id":3}`, `{"id":10} ! partition`, `{"id":4,"c":0} ! cents`, `{"id":4,"c":1.001} ! rounded`, `{"id":4,"m":"no"} ! mood`,
		`{"id":4,"ns":[1.55]} ! rounded`, `{"id":4,"s":"a\u0000b"} ! 0x00`, `{"id":4,"tens":25} ! rounded`, `{"id":"1e99","_deleted":true} ! range`)
	const want = `2.50|ok|{"a b",NULL,"NULL","\"\\{"}|{{1.5},{2.0}}|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|"x"|` + "\\.\r\n|t|ab |20"
	r.expect("SELECT * FROM t ORDER BY id", "1|"+want, "2|"+want, "3|1.00|||||||||")
}

func TestPostgresStagesKeysThatRepeat(t *testing.T) {
	applyRandomChanges(postgresRig(t), 2*rowsBeforeStaging, 0, 1)

	// Each update in a transaction leaves a version behind, and so makes the next one slower.
	r := postgresRig(t).keyed("id")
	r.exec("CREATE TABLE t (id integer PRIMARY KEY, n integer, most integer DEFAULT 1e9, pad text, CHECK (n <= most))")
	var events []string
	for n := range 4 * rowsBeforeStaging {
		events = append(events, fmt.Sprintf(`{"id":%d,"n":%d,"pad":"%0200d"}`, n%512, n, 0))
	}
	d := r.destination()
	shipment, _ := r.pack(events...)
	r.check(d.Deliver(t.Context(), shipment))
	r.check(d.pool.use(t.Context(), func(s session) error { return exec(t.Context(), s, "SELECT pg_stat_force_next_flush()") }))
	r.expect("SELECT n_tup_upd BETWEEN 1 AND 4 * 512 FROM pg_stat_user_tables WHERE relid = 't'::regclass", "t")

	r.exec(fmt.Sprintf("UPDATE t SET most = %d WHERE id = 0", len(events)))
	shipment, refused := r.pack(append(events, `{"id":0,"n":99999}`)...)
	if err := d.Deliver(t.Context(), shipment); !isOutage(err) {
		t.Fatalf("a fault that only the write of staged rows finds gave %v", err)
	}
	r.check(d.Deliver(t.Context(), shipment))
	r.expect("SELECT n FROM t WHERE id = 0", fmt.Sprint(len(events)-512))
	if len(*refused) != 1 {
		t.Errorf("refused %q", *refused)
	}
}

func TestPostgresSaysWhichRightsAreLacking(t *testing.T) {
	r := postgresRig(t)
	role := uniqueName()
	schema := r.query("SELECT current_schema")[0][0]
	r.exec("CREATE ROLE "+role+" LOGIN PASSWORD 'test'", "GRANT USAGE ON SCHEMA "+schema+" TO "+role)
	defer r.exec("DROP OWNED BY "+role, "DROP ROLE "+role)
	address, err := url.Parse(r.settings.URL)
	r.check(err)
	address.User = url.UserPassword(role, "test")
	r.settings.URL = address.String()
	probe := func() error { return r.destination().Probe(t.Context()) }

	r.fails(probe(), "cannot be created")
	r.exec("CREATE TABLE t (n integer)", "ALTER TABLE t ENABLE ROW LEVEL SECURITY", "CREATE POLICY small ON t WITH CHECK (n < 5)")
	r.fails(probe(), "permission denied for table t")
	r.exec("GRANT INSERT ON t TO " + role)
	err = probe()
	r.fails(err, "administrator")
	_, advice, _ := strings.Cut(err.Error(), "[")
	advice, _, _ = strings.Cut(advice, "]")
	r.exec(advice)
	r.fails(probe(), "needs SELECT, INSERT, UPDATE and DELETE")
	r.exec("GRANT SELECT, INSERT, UPDATE, DELETE ON garnish_ledger TO " + role)
	r.send(`{"n":1}`, `{"n":9} ! row-level security`)
}

func TestMySQLTakesItsOwnTypes(t *testing.T) {
	r := mysqlRig(t)
	r.settings.URL += "?sql_mode=''"
	r.exec("CREATE TABLE t (b bit(9), flag boolean, e enum('a'), j json, latin varchar(9) CHARACTER SET latin1, s longtext, u bigint unsigned)")
	huge := strings.Repeat("x", r.admin.(*mysqlSession).maxPacket)
	r.send(`{"b":257,"flag":true,"e":"a","j":"x","s":"a\u0000b","u":18446744073709551615}`,
		`{"e":"b"} ! truncated`, `{"latin":"🙂"} ! incorrect string`, `{"u":-1} ! range`, `{"s":"`+huge+`"} ! max_allowed_packet`)
	r.expect("SELECT b + 0, flag, e, j, s, u FROM t", "257|1|a|\"x\"|a\x00b|18446744073709551615")
	r.exec("ALTER TABLE t ENGINE=MyISAM")
	r.fails(r.destination().Probe(t.Context()), "ENGINE=InnoDB")
}
