//go:build services && linux

package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/product"
)

var (
	republishedRows = flag.Int("republished-rows", 10_000, "rows in each of the five republished tables; a multiple of 1000")
	republishings   = flag.Int("republishings", 10, "how often the five tables are republished")
)

const (
	shopPartitions = 2
	sliceRows      = 1000 // of each table, between bursts of orders
	burstOrders    = 500
)

// shopRows has the formats of the five-topics example's rows. Row N of each table
// leads to row N of the next. The arguments are N, a version and padding.
var shopRows = map[string]string{
	"customers": `{"id":%d,"name":"%[1]d v%d","notes":%q}`,
	"products":  `{"id":%d,"name":"%[1]d v%d","price":1,"notes":%q}`,
	"stores":    `{"id":%d,"city":"%[1]d v%d","region_id":%[1]d,"notes":%[3]q}`,
	"regions":   `{"id":%d,"name":"%[1]d v%d","currency":%[1]d,"notes":%[3]q}`,
	"rates":     `{"currency":%d,"per_eur":"%[1]d v%d","notes":%q}`,
}

// shop feeds that example, and checks all that comes out.
type shop struct {
	*kafkaSite
	consumer *kgo.Client
	out      []bool // by order, whether it has come out
	pending  int
	versions map[int]int // by row, the oldest of the five that its latest order saw
}

// Odd rows change in every round, and even rows never do. A table is rebuilt when
// half of it is dead, so sizes rise and fall.
func TestRepublishingCausesNoMissAndNoGrowth(t *testing.T) {
	const allowance = 1.3 // the collector's timing moves the peak
	s, rounds := openShop(t), *republishings
	s.publish(0)
	command := s.command("--state", "state", "--memory-limit", "1GiB") // too high to hide growth
	command.Env = append(command.Env, "PREFIX="+s.group, "BROKERS="+strings.Join(s.Brokers, ","))
	s.launch(command).AwaitLog("is running")
	s.awaitVersion(0)

	var resident, stored []float64
	for round := 1; round <= rounds; round++ {
		s.publish(round)
		s.awaitVersion(round)
		s.awaitOldFilesGone()
		resident, stored = append(resident, s.peakResidentMiB()), append(stored, s.folderMiB("state/tables"))
	}
	s.Stop()

	summary, bytes := s.summary(), int64(0)
	for i, join := range summary.Joins {
		table := summary.Tables[i]
		bytes += table.Bytes
		if join.Hits != int64(len(s.out)) || join.Misses+join.Waited != 0 || table.Rows != int64(*republishedRows) {
			t.Errorf("of %d orders, got %+v with %+v", len(s.out), join, table)
		}
	}
	t.Logf("%d orders, and 5 tables of %d rows that take %.1f MiB at the end", len(s.out), *republishedRows, float64(bytes)/(1<<20))
	t.Logf("MiB after each round:\nresident, at the peak so far %.0f\ntable files %.1f", resident, stored)
	if early, late := resident[rounds/2-1], resident[rounds-1]; late > early*allowance && !product.Race() {
		t.Errorf("resident memory grew from %.0f to %.0f MiB", early, late)
	}
	if early, late := slices.Max(stored[:rounds/2]), slices.Min(stored[rounds/2:]); late > early {
		t.Errorf("the table files took at most %.1f MiB early on, and never less than %.1f later", early, late)
	}
}

func openShop(t *testing.T) *shop {
	s := &shop{kafkaSite: newKafkaSite(t), versions: map[int]int{}}
	example, err := os.ReadFile("../examples/five-topics/pipeline.yaml")
	s.check(err)
	s.write("pipeline.yaml", string(example))
	s.edit(" / rate.per_eur", "") // which carries a version here
	s.create(shopPartitions, "orders", "customers", "products", "stores", "regions", "rates", "enriched", "unmatched")
	s.consumer = s.Client(kgo.ConsumeTopics(s.topic("enriched")), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	return s
}

// publish writes every row of every table, with orders for all rows in between.
func (s *shop) publish(round int) {
	padding := strings.Repeat("x", 120)
	for first := 0; first < *republishedRows; first += sliceRows {
		for table, format := range shopRows {
			records := make([]*kgo.Record, sliceRows)
			for i := range records {
				n := first + i
				records[i] = testkit.Record(int32(n/2%shopPartitions), strconv.Itoa(n), fmt.Sprintf(format, n, n%2*round, padding))
			}
			s.Produce(s.topic(table), records...)
		}
		rows := make([]int, burstOrders)
		for i := range rows {
			rows[i] = (len(s.out) + i) * 7919 % *republishedRows
		}
		s.order(rows...)
	}
}

func (s *shop) order(rows ...int) {
	records := make([]*kgo.Record, len(rows))
	for i, n := range rows {
		id := len(s.out) + i
		records[i] = testkit.Record(int32(id%shopPartitions), "",
			fmt.Sprintf(`{"id":%d,"customer_id":%d,"product_id":%[2]d,"store_id":%[2]d,"quantity":1}`, id, n))
	}
	s.out, s.pending = append(s.out, make([]bool, len(rows))...), s.pending+len(rows)
	s.Produce(s.topic("orders"), records...)
}

// awaitVersion returns once every order is out, and every partition of every table has been applied.
func (s *shop) awaitVersion(round int) {
	last, other := *republishedRows-1, *republishedRows-3
	s.Await(fmt.Sprint("version ", round), func() bool {
		s.order(last, other)
		s.drain()
		return s.versions[last] == round && s.versions[other] == round
	})
}

// awaitOldFilesGone returns once each table has one file of rows. A file that a
// rebuild has replaced stays until the table is next synced, so how many are there
// before that depends on the speed of the rounds.
func (s *shop) awaitOldFilesGone() {
	s.Await("the tables' old files to go", func() bool {
		s.order(0) // which has the tables probed
		s.drain()
		files, err := filepath.Glob(s.path("state/tables/*/*.rows"))
		s.check(err)
		for i, file := range files {
			files[i] = filepath.Dir(file)
		}
		return len(files) >= len(shopRows) && len(slices.Compact(files)) == len(files)
	})
}

func (s *shop) drain() {
	ctx, cancel := context.WithTimeout(s.t.Context(), testkit.Patience)
	defer cancel()
	for s.pending > 0 {
		fetches := s.consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			s.t.Fatalf("%d orders are not out: %v; the log:\n%s", s.pending, err, s.Log())
		}
		for record := range fetches.RecordsAll() {
			s.receive(record.Value)
		}
	}
}

func (s *shop) receive(value []byte) {
	var order struct {
		ID                        int
		Row                       int `json:"customer_id"`
		Customer, Product, Region struct{ Name string }
		Store                     struct{ City string }
		Rate                      struct {
			PerEUR string `json:"per_eur"`
		}
	}
	s.check(json.Unmarshal(value, &order))
	var versions []int
	for _, text := range []string{order.Customer.Name, order.Product.Name, order.Store.City, order.Region.Name, order.Rate.PerEUR} {
		row, rest, _ := strings.Cut(text, " v")
		version, err := strconv.Atoi(rest)
		if err != nil || row != strconv.Itoa(order.Row) || s.out[order.ID] {
			s.t.Fatalf("wrongly joined, or out twice: %s", value)
		}
		versions = append(versions, version)
	}
	s.out[order.ID], s.versions[order.Row] = true, slices.Min(versions)
	s.pending--
}

func (s *shop) peakResidentMiB() float64 {
	var kibibytes float64
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.ID()))
	s.check(err)
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(figure, &kibibytes)
	s.check(err)
	return kibibytes / 1024
}
