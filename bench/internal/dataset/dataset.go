// Package dataset generates events and tables as JSON Lines. A line depends only on the Spec and
// its own number, so the files are the same on every machine and are made on all cores.
package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"
)

// Form is how tidy the data is.
type Form string

// The forms. Rough data has nested fields and keys, escapes, shuffled field order and Zipf keys.
const (
	Plain Form = "plain"
	Rough Form = "rough"
)

// Kind is what the events are.
type Kind int

// The kinds.
const (
	Orders   Kind = iota // with tables to join them to
	Cards                // transactions of Users cards, with a history
	Clicks               // of Users users, in half as many visits as there are clicks; some repeat an id
	Auctions             // Nexmark's people, auctions and bids
)

// EventsFile is the name of the events in a data set's directory.
const EventsFile = "events.jsonl"

// revision tells kept data from that of another generator. Raise it when any line changes.
const revision = 1

// Spec describes a data set.
type Spec struct {
	Kind           Kind
	Form           Form
	Events         int
	Users          int // rows of the largest table
	Products       int
	UnknownPercent int  // of the keys into each table
	UsersOnly      bool // events keep all their keys, but the other tables are not written

	Span    time.Duration // of the clicks' times, whatever their number
	Replies bool          // the clicks come with as many replies
}

// Scaled multiplies the events and the large tables' rows.
func (s Spec) Scaled(scale float64) Spec {
	for _, count := range []*int{&s.Events, &s.Users, &s.Products} {
		*count = max(1, int(float64(*count)*scale))
	}
	return s
}

// Table describes a generated table. Its key column is always "id".
type Table struct {
	Name    string
	Into    string // the field that receives the row
	KeyPath string // the dotted path of the key in an event
	TextKey bool
}

// File is the name of the table in a data set's directory.
func (t Table) File() string { return t.Name + ".jsonl" }

// Tables lists the tables, users first.
func (s Spec) Tables() []Table {
	tables := []Table{
		users:     {"users", "user", "user_id", false},
		products:  {"products", "product", "sku", true},
		merchants: {"merchants", "merchant", "merchant_id", false},
		countries: {"countries", "country", "country_code", true},
		channels:  {"channels", "channel", "channel_id", false},
	}
	if s.Form == Rough {
		tables[users].KeyPath = "buyer.id"
		tables[products].KeyPath = "order.item.sku"
	}
	if s.UsersOnly {
		return tables[:1]
	}
	return tables
}

// Ensure writes the data set into dir, unless an earlier call left it there intact.
func (s Spec) Ensure(dir string) error {
	stampPath := filepath.Join(dir, "stamp")
	if kept, err := os.ReadFile(stampPath); err == nil && string(kept) == s.stamp(dir) {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, file := range s.files() {
		if err := writeLines(filepath.Join(dir, file.name), file.lines, file.build); err != nil {
			return err
		}
	}
	return os.WriteFile(stampPath, []byte(s.stamp(dir)), 0o644)
}

// content is one file of a data set.
type content struct {
	name  string
	lines int
	build func(l *line, n int)
}

func (s Spec) files() []content {
	switch s.Kind {
	case Cards:
		return s.cardFiles()
	case Auctions:
		return s.auctionFiles()
	case Clicks:
		return s.clickFiles()
	default:
		return s.orderFiles()
	}
}

func (s Spec) orderFiles() []content {
	files := []content{{EventsFile, s.Events, s.event}}
	for i, t := range s.Tables() {
		rows := s.rows(table(i))
		files = append(files, content{t.File(), rows, func(l *line, n int) { s.row(l, table(i), scatter(n, rows)) }})
	}
	return files
}

// stamp includes the files' sizes because a workload may append to one and be interrupted.
func (s Spec) stamp(dir string) string {
	stamp := fmt.Appendf(nil, "%d %+v\n", revision, s)
	for _, file := range s.files() {
		if info, err := os.Stat(filepath.Join(dir, file.name)); err == nil {
			stamp = fmt.Appendln(stamp, file.name, info.Size())
		}
	}
	return string(stamp)
}

// writeLines syncs the file so that its write-back does not run during a measurement.
func writeLines(path string, count int, build func(l *line, n int)) error {
	const chunkLines = 8192
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	chunks := make([]*line, runtime.GOMAXPROCS(0))
	for i := range chunks {
		chunks[i] = new(line)
	}
	for first := 0; first < count; first += len(chunks) * chunkLines {
		var workers sync.WaitGroup
		for i, chunk := range chunks {
			workers.Go(func() {
				chunk.bytes = chunk.bytes[:0]
				from := first + i*chunkLines
				for n := from; n < min(from+chunkLines, count); n++ {
					build(chunk, n)
				}
			})
		}
		workers.Wait()
		for _, chunk := range chunks {
			if _, err := file.Write(chunk.bytes); err != nil {
				return err
			}
		}
	}
	return file.Sync()
}
