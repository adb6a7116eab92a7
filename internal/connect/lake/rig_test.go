package lake

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	stdcsv "encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/connector/connectortest"
	"example.com/garnish/internal/base/compressed"
	"example.com/garnish/internal/data/partition"
)

// rig is a series, and a consumer's view of it.
type rig struct {
	t *testing.T
	Options
}

// place makes a series' store, given its path within a new folder.
type place func(t *testing.T, path string) (*partition.Pattern, Store)

func onDisk(t *testing.T, path string) (*partition.Pattern, Store) {
	folder := t.TempDir()
	pattern, err := partition.Parse(folder+"/out/"+path, len(folder))
	must(t, err)
	return pattern, Disk(pattern)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T, where place, path string) *rig {
	pattern, store := where(t, path)
	format := Format{Name: strings.Split(pattern.Extension, ".")[1], Compression: compressed.ByExtension(path)}
	return &rig{t, Options{Pattern: pattern, Store: store, Format: format, Every: time.Minute, Size: 128 << 20, Log: slog.New(slog.DiscardHandler)}}
}

func shipmentOf(sequence int64, batches ...string) connector.Shipment {
	var all connectortest.Batches
	for _, batch := range batches {
		all = append(all, connector.Batch(batch))
	}
	return connector.Shipment{
		Sender: "sender", Sequence: sequence, Resumable: true, Batches: all,
		Refuse: func(_ []byte, reason error) error { return reason },
		Retry:  func(_ context.Context, try func() error) error { return try() },
	}
}

func transient(shipment connector.Shipment) connector.Shipment {
	shipment.Sender, shipment.Resumable = rand.Text(), false
	return shipment
}

// deliver does so as a process that has just started.
func (r *rig) deliver(shipment connector.Shipment) error {
	return NewSeries(r.Options).Deliver(r.t.Context(), shipment)
}

func (r *rig) files() (paths []string) {
	must(r.t, r.Store.walk(r.t.Context(), func(name string) error {
		if !strings.HasPrefix(path.Base(name), ".") {
			paths = append(paths, name)
		}
		return nil
	}))
	slices.Sort(paths)
	return paths
}

func (r *rig) drafts() (count int) {
	must(r.t, r.Store.sweep(r.t.Context(), func(shipmentID) bool { count++; return false }))
	return count
}

func (r *rig) content(name string) []byte {
	content, err := r.Store.read(r.t.Context(), name)
	must(r.t, err)
	return content
}

// events returns those of all files, in order of their names.
func (r *rig) events() (events [][]byte) {
	for _, name := range r.files() {
		events = append(events, eventsIn(r.t, r.Format, r.content(name))...)
	}
	return events
}

func (r *rig) expect(want ...string) {
	r.t.Helper()
	if got := string(bytes.Join(r.events(), []byte(" "))); got != strings.Join(want, " ") {
		r.t.Errorf("the files have %.300s, want %.300s", got, strings.Join(want, " "))
	}
}

func eventsIn(t *testing.T, format Format, content []byte) (events [][]byte) {
	if format.Compression != compressed.None {
		unpacked, err := compressed.NewReader(bufio.NewReader(bytes.NewReader(content)))
		must(t, err)
		defer unpacked.Close()
		content, err = io.ReadAll(unpacked)
		must(t, err)
	}
	switch format.Name {
	case "parquet":
		file := oldFile{content: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))}
		for row, err := range file.rows {
			must(t, err)
			events = append(events, bytes.Clone(row))
		}
	case "json":
		var elements []json.RawMessage
		must(t, json.Unmarshal(content, &elements))
		for _, element := range elements {
			events = append(events, element)
		}
	case "csv":
		rows, err := stdcsv.NewReader(bytes.NewReader(content)).ReadAll()
		must(t, err)
		for _, row := range rows[1:] {
			text, err := json.Marshal(row[2])
			must(t, err)
			events = append(events, fmt.Appendf(nil, `{"id":%s,"key":%q,"text":%s}`, row[0], row[1], text))
		}
	default:
		events = slices.Collect(connector.Batch(content).All())
	}
	return events
}
