package e2e

import (
	"cmp"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/product"
)

// payment is an event, and a row of the table payments. Its time is in seconds.
type payment struct {
	ID     int    `json:"id"`
	Time   int64  `json:"ts"`
	Card   string `json:"card"`
	Shop   string `json:"shop"`
	Amount *int   `json:"amount"`
}

const (
	paymentFeatures = `
      key: card
      id: id
      compute:
        count: {fn: count, over: 24h}
        sum: {fn: sum, of: amount, over: 24h}
        mean: {fn: mean, of: amount, over: 24h}
        shops: {fn: distinct, of: shop, over: 24h}
        most: {fn: max, of: amount, over: 6h, delay: 1h}
        refunds: {fn: count, over: 24h, where: amount < 0}
`
	paymentQuery = `
select a.id, json_object('count', count(*), 'sum', total(b.amount), 'mean', avg(b.amount), 'shops', count(distinct b.shop),
  'most', max(b.amount) filter (where b.ts > a.ts - 25200 and b.ts <= a.ts - 3600), 'refunds', count(*) filter (where b.amount < 0))
from payments a join payments b on b.card = a.card and b.ts > a.ts - 86400 and b.ts <= a.ts and b.id <= a.id
where a.id >= ? group by a.id`
)

// numbered sorts payments by time, and gives them ids in that order.
func numbered(payments []payment) []payment {
	slices.SortStableFunc(payments, func(a, b payment) int { return cmp.Compare(a.Time, b.Time) })
	for i := range payments {
		payments[i].ID = i
	}
	return payments
}

func randomPayments(count int) (payments []payment) {
	random := rand.New(rand.NewPCG(3, 5))
	for range count {
		p := payment{Time: 1_700_000_000 + 600*random.Int64N(int64(count)/2), Card: fmt.Sprint(random.IntN(1 + random.IntN(12))), Shop: fmt.Sprint(random.IntN(30))}
		if random.IntN(8) > 0 {
			p.Amount = new(random.IntN(500) - 50)
		}
		payments = append(payments, p)
	}
	return numbered(payments)
}

// flights takes the destination for the card, the carrier for the shop and the delay for the amount.
func flights(t *testing.T) (payments []payment) {
	text, err := os.ReadFile(testkit.Outside(t, "nycflights13", "flights-01.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		cell := func(name string) string { return row[slices.Index(rows[0], name)] }
		at, err := time.Parse(time.DateTime, cell("time_hour")[:14]+fmt.Sprintf("%02s:00", cell("minute")))
		if err != nil {
			t.Fatal(err)
		}
		p := payment{Time: at.Unix(), Card: cell("dest"), Shop: cell("carrier")}
		if delay, err := strconv.Atoi(cell("dep_delay")); err == nil {
			p.Amount = &delay
		}
		payments = append(payments, p)
	}
	return numbered(payments)
}

func (p payment) line() string {
	text, _ := json.Marshal(p)
	return string(text) + "\n"
}

func paymentLines(payments []payment) string {
	return lines(len(payments), func(i int) string { return payments[i].line() })
}

type featureValues map[string]*float64

// answersOfSQL puts the payments in payments.db, and returns the features of those from an id on.
func (s *site) answersOfSQL(payments []payment, from int) map[int]featureValues {
	db, err := sql.Open("sqlite", s.path("payments.db"))
	s.check(err)
	defer db.Close()
	all, err := json.Marshal(payments)
	s.check(err)
	_, err = db.Exec(`create table payments as select value->>'id' id, value->>'ts' ts, value->>'card' card, value->>'shop' shop, value->>'amount' amount from json_each(?)`, string(all))
	s.check(err)
	_, err = db.Exec("create index by_card on payments (card, ts, id, shop, amount)")
	s.check(err)
	rows, err := db.Query(paymentQuery, from)
	s.check(err)
	defer rows.Close()
	answers := map[int]featureValues{}
	for rows.Next() {
		var id int
		var text []byte
		var values featureValues
		s.check(rows.Scan(&id, &text))
		s.check(json.Unmarshal(text, &values))
		answers[id] = values
	}
	s.check(rows.Err())
	return answers
}

// expectFeatures wants each event once.
func (s *site) expectFeatures(output []string, want map[int]featureValues) {
	s.t.Helper()
	if len(output) != len(want) {
		s.t.Fatalf("%d events, want %d; the log:\n%s", len(output), len(want), s.Log())
	}
	for _, line := range output {
		var got struct {
			ID       int
			Features featureValues
		}
		s.check(json.Unmarshal([]byte(line), &got))
		for name, value := range want[got.ID] {
			if have := got.Features[name]; (have == nil) != (value == nil) || have != nil && math.Abs(*have-*value) > 1e-9 {
				expected, _ := json.Marshal(want[got.ID])
				s.t.Fatalf("%s is wrong in %s; SQL says %s", name, line, expected)
			}
		}
		delete(want, got.ID)
	}
	if len(want) > 0 {
		s.t.Fatalf("%d events are missing, and as many are there twice", len(want))
	}
}

func TestFeaturesEqualSQL(t *testing.T) {
	t.Parallel()
	random := func(*testing.T) []payment { return randomPayments(3000) }
	for name, c := range map[string]struct {
		payments                func(*testing.T) []payment
		streamStart, historyEnd int
		overHTTP                bool
	}{
		"flights":        {flights, 9000, 11_000, false},
		"no history":     {random, 0, 0, false},
		"no overlap":     {random, 1001, 1001, true},
		"all in history": {random, 0, 3000, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			payments := c.payments(t)
			want := s.answersOfSQL(payments, c.streamStart)
			history := fmt.Sprintf(`sql: {url: "sqlite:payments.db", query: "select * from payments where id < %d order by ts desc, id"}`, c.historyEnd)
			if c.overHTTP {
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					fmt.Fprint(w, paymentLines(payments[:c.historyEnd]))
				}))
				defer server.Close()
				history = fmt.Sprintf("http: {url: %q}, format: jsonl", server.URL)
			}
			s.write("pipeline.yaml", fmt.Sprintf(`commit_interval: 5ms
inputs: {payments: {file: events.jsonl, follow: true, time: ts, idle: 1h}}
outputs: {out: {file: out.jsonl}}
steps:
  - features:
      history: {%s}%s`, history, paymentFeatures))
			stream := payments[c.streamStart:]
			for part := range slices.Chunk(stream, len(stream)/3+1) {
				s.append("events.jsonl", paymentLines(part))
				before := s.size("out.jsonl")
				s.start().Await("more output", func() bool { return s.size("out.jsonl") > before })
				s.Kill()
			}
			s.start("--until-end").Exit(0)
			s.expectFeatures(slices.Collect(strings.Lines(s.read("out.jsonl"))), want)
		})
	}
}

func TestCardsExample(t *testing.T) {
	s := newSite(t)
	want, err := os.ReadFile("../examples/cards/expected.jsonl")
	s.check(err)
	var got strings.Builder
	command := product.Command("..", "run", "examples/cards/pipeline.yaml")
	command.Stdout = &got
	s.launch(command).Exit(0)
	if got.String() != string(want) {
		t.Errorf("the example printed\n%s", &got)
	}
}
