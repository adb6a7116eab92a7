package dataset

import (
	"math"
	"time"
)

type table int

const (
	users table = iota
	products
	merchants
	countries
	channels
	tableCount
)

// Streams of randomness: one for each table's rows, one for the keys into each, and then the rest.
const keyStreams = int(tableCount)

const (
	eventStream = 2*int(tableCount) + iota
	repeatStream
	visitStream
	replyStream
)

var (
	firstEvent = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	words      = map[Form][]string{
		Plain: {"leave at the door", "gift wrap", "ring twice", "second floor", "call on arrival"},
		Rough: {`say \"hello\" {ok}`, `caf\u00e9 corner`, `door\nring\ttwice`, `C:\\orders\/new`, `\ud83d\ude00 東京`},
	}
)

func (s Spec) rows(t table) int {
	return [...]int{users: s.Users, products: s.Products, merchants: 1000, countries: 150, channels: 10}[t]
}

// scatter permutes [0, count), so that no file is sorted by key and hot keys are not neighbours.
func scatter(n, count int) int {
	const prime = 2654435761
	return int(uint64(n) * prime % uint64(count))
}

// key returns the id that event n has for the table; ids past the last row are unknown.
func (s Spec) key(t table, n int) int {
	random := seeded(keyStreams+int(t), n)
	rows := s.rows(t)
	unknown := int(random.Uint64()%100) < s.UnknownPercent
	draw := random.Uint64()
	switch {
	case unknown:
		return rows + int(draw%uint64(rows))
	case s.Form == Rough:
		return scatter(scatter(zipf(draw, rows), rows), rows)
	default:
		return int(draw % uint64(rows))
	}
}

// zipf turns a draw into a rank from 1 to count. Log-uniform ranks follow Zipf's law with an exponent of 1.
func zipf(draw uint64, count int) int {
	return int(math.Exp(float64(draw>>11) / (1 << 53) * math.Log(float64(count+1))))
}

// UserOf returns the id of the user of event n.
func (s Spec) UserOf(n int) int { return s.key(users, n) }

// Event returns the line of event n, which may lie past the end of the file.
func (s Spec) Event(n int) []byte {
	var l line
	s.event(&l, n)
	return l.bytes
}

// User returns the line of the users table that has the id.
func (s Spec) User(id int) []byte {
	var l line
	s.row(&l, users, id)
	return l.bytes
}

func (s Spec) event(l *line, n int) {
	l.begin(eventStream, n)
	l.field("id").number(n)
	l.field("ts").text(`"`)
	l.bytes = TimeOf(n).AppendFormat(l.bytes, time.RFC3339Nano)
	l.text(`"`)
	if s.Form == Rough {
		l.field("buyer").text(`{"id":`).number(s.key(users, n)).text(`,"tags":["new"]}`)
		l.field("order").text(`{"qty":`).number(1 + l.below(9)).text(`,"item":{"sku":`)
		l.code("P", s.key(products, n), 6).text("}}")
	} else {
		l.field("user_id").number(s.key(users, n))
		l.field("sku").code("P", s.key(products, n), 6)
		l.field("qty").number(1 + l.below(9))
		l.field("currency").oneOf("EUR", "USD", "GBP", "JPY")
	}
	l.field("amount").money(1000)
	l.field("merchant_id").number(s.key(merchants, n))
	prefix := "C"
	if s.Form == Rough && l.below(16) == 0 {
		prefix = `\u0043` // the same key, spelt another way
	}
	l.field("country_code").code(prefix, s.key(countries, n), 3)
	l.field("channel_id").number(s.key(channels, n))
	l.field("note").oneOf(words[s.Form]...)
	l.end(s.Form)
}

func (s Spec) row(l *line, t table, id int) {
	l.begin(int(t), id)
	switch t {
	case users:
		l.field("id").number(id)
		l.field("name").code("User ", id, 7)
		l.field("email").text(`"u`).digits(id, 7).text(`@example.com"`)
		l.field("tier").oneOf("basic", "silver", "gold")
		if s.Form == Rough {
			l.field("home").text(`{"hint":`).oneOf(words[Rough]...).text("}")
		} else {
			l.field("since").text(`"20`).number(10 + l.below(16)).text(`-06-01"`)
			l.field("age").number(18 + l.below(70))
		}
	case products:
		l.field("id").code("P", id, 6)
		l.field("title").oneOf(words[s.Form]...)
		l.field("kind").oneOf("books", "garden", "toys", "food")
		l.field("price").money(500)
	case merchants:
		l.field("id").number(id)
		l.field("name").code("Shop ", id, 4)
		l.field("mcc").number(5000 + l.below(1000))
		l.field("risk").money(1)
	case countries:
		l.field("id").code("C", id, 3)
		l.field("region").oneOf("EMEA", "APAC", "AMER")
		l.field("vat").money(1)
	case channels:
		l.field("id").number(id)
		l.field("name").oneOf("web", "store", "phone", "app")
	}
	l.end(s.Form)
}

func (l *line) code(prefix string, n, width int) *line {
	return l.text(`"`).text(prefix).digits(n, width).text(`"`)
}

// TimeOf returns the time of event n.
func TimeOf(n int) time.Time { return firstEvent.Add(time.Duration(n) * 7 * time.Millisecond) }

// disordered makes a rough time up to two seconds early.
func (s Spec) disordered(l *line, at time.Time) time.Time {
	if s.Form == Plain {
		return at
	}
	return at.Add(-time.Duration(l.below(2000)) * time.Millisecond)
}
