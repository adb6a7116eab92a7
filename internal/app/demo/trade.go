package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/base/wait"
)

const (
	ordersTopic    = "orders"
	customersTopic = "customers"

	tickLength     = 50 * time.Millisecond
	ticksPerSecond = int(time.Second / tickLength)
	regulars       = 5000
	// Newcomers order at once, and their rows come seconds later. Their IDs go
	// round, and an account is closed half a turn later, so the table stays small.
	newcomerIDs   = 1000
	newcomerTicks = 8
)

type order struct {
	ID       int    `json:"id"`
	Customer string `json:"customer_id"`
	SKU      string `json:"sku"`
	Quantity int    `json:"quantity"`
}

type customer struct {
	ID      string `json:"id"`
	Country string `json:"country"`
	Tier    string `json:"tier"`
}

var (
	countries = []string{"DE", "FR", "GB", "IT", "JP", "NA", "US"}
	tiers     = []string{"basic", "basic", "basic", "plus", "gold"}
	skus      = []string{"BASIL-1", "CHIVE-2", "DILL-3", "LEMON-4", "MINT-5", "SESAME-7", "SAFFRON-6", "TRUFFLE-8"}
	// strangers never get a row.
	strangers = []string{"guest", "guest", "guest", "C-1042", "c-2077 ", "test"}
)

func pick(from []string) string { return from[rand.N(len(from))] }

func regularID(number int) string  { return fmt.Sprint("c-", number) }
func newcomerID(number int) string { return regularID(regulars + number%newcomerIDs) }

func recordOf[T order | customer](topic, key string, value T) *kgo.Record {
	text, _ := json.Marshal(value) // plain data always encodes
	return &kgo.Record{Topic: topic, Key: []byte(key), Value: text}
}

func customerRecord(id string) *kgo.Record {
	return recordOf(customersTopic, id, customer{ID: id, Country: pick(countries), Tier: pick(tiers)})
}

func regularCustomers() (records []*kgo.Record) {
	for number := range regulars {
		records = append(records, customerRecord(regularID(number)))
	}
	return records
}

func (s *Shop) trade(ctx context.Context) error {
	var t traffic
	for wait.For(ctx, tickLength) {
		if err := s.client.ProduceSync(ctx, t.next()...).FirstErr(); err != nil {
			return err
		}
	}
	return nil
}

// traffic makes up what happens in the shop.
type traffic struct {
	tick, orders int
	late         []lateRow
}

type lateRow struct {
	customer string
	tick     int
}

// next returns the records of one tick.
func (t *traffic) next() (records []*kgo.Record) {
	t.tick++
	if t.tick%newcomerTicks == 0 {
		number := t.tick / newcomerTicks
		t.late = append(t.late, lateRow{newcomerID(number), t.tick + 2*ticksPerSecond + rand.N(6*ticksPerSecond)})
		records = append(records, &kgo.Record{Topic: customersTopic, Key: []byte(newcomerID(number + newcomerIDs/2))})
	}
	waiting := t.late[:0]
	for _, row := range t.late {
		if row.tick <= t.tick {
			records = append(records, customerRecord(row.customer))
		} else {
			waiting = append(waiting, row)
		}
	}
	t.late = waiting

	seconds := float64(t.tick) / float64(ticksPerSecond)
	for range int(60 + 20*math.Sin(seconds/6) + 8*math.Sin(seconds/1.7)) {
		o := t.order()
		records = append(records, recordOf(ordersTopic, o.Customer, o))
	}
	return records
}

func (t *traffic) order() order {
	t.orders++
	o := order{ID: t.orders, Customer: regularID(rand.N(regulars)), SKU: skus[min(rand.N(len(skus)), rand.N(len(skus)))], Quantity: 1 + rand.N(6)}
	chance := rand.Float64()
	switch {
	case chance < .03 && len(t.late) > 0:
		o.Customer = t.late[rand.N(len(t.late))].customer
	case chance > .997:
		o.Customer = pick(strangers)
	case chance > .98:
		o.SKU = strings.ToLower(o.SKU) // as an old till would send it
	}
	return o
}
