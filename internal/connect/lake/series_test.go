package lake

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/connector/connectortest"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/format/inferred"
)

func testConformance(t *testing.T, where place, paths ...string) {
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			connectortest.TestDestination(t, func(t *testing.T) connectortest.Destination {
				r := newRig(t, where, path)
				return connectortest.Destination{
					New:     func() connector.Destination { return NewSeries(r.Options) },
					Visible: r.events,
					Refused: []byte(`{"id":0,"key":{},"text":{}}`),
				}
			})
		})
	}
}

func TestConformanceOnDisk(t *testing.T) {
	testConformance(t, onDisk, "text={text}/part.parquet", "{key}/part.jsonl", "{key}.json.gz", "{key}.csv.zst")
}

var errCrash = errors.New("the process has died")

// mortal is a store whose process dies after so many changes.
type mortal struct {
	Store
	left *atomic.Int64
}

func (m mortal) unlessDead(change func() error) error {
	if m.left.Add(-1) < 0 {
		return errCrash
	}
	return change()
}

func (m mortal) publish(ctx context.Context, d draft, age time.Duration) error {
	return m.unlessDead(func() error { return m.Store.publish(ctx, d, age) })
}

func (m mortal) discard(ctx context.Context, d draft) error {
	return m.unlessDead(func() error { return m.Store.discard(ctx, d) })
}

func (m mortal) write(ctx context.Context, path string, content []byte, replace bool) error {
	return m.unlessDead(func() error { return m.Store.write(ctx, path, content, replace) })
}

func (m mortal) remove(ctx context.Context, path string) error {
	return m.unlessDead(func() error { return m.Store.remove(ctx, path) })
}

func (r *rig) dyingAfter(changes int) *rig {
	dying := *r
	left := new(atomic.Int64)
	left.Store(int64(changes))
	dying.Store = mortal{r.Store, left}
	return &dying
}

// testCrashes has a consumer take each file away as soon as it is there, and repeats with another size.
func testCrashes(t *testing.T, where place) {
	first := shipmentOf(1, `{"k":"a"}`+"\n")
	second := shipmentOf(2, `{"k":"a","n":1}`+"\n"+`{"k":"a","n":2}`+"\n"+`{"k":"b","n":3}`+"\n")
	for changes, crashed := 0, true; crashed; changes++ {
		r := newRig(t, where, "{k}/part.parquet")
		var taken []string
		take := func() {
			for _, name := range r.files() {
				for _, row := range eventsIn(t, r.Format, r.content(name)) {
					taken = append(taken, string(row))
				}
				must(t, r.Store.remove(t.Context(), name))
			}
		}
		must(t, r.deliver(first))
		err := r.dyingAfter(changes).deliver(second)
		crashed = errors.Is(err, errCrash)
		r.Size = 1
		for _, repeat := range []connector.Shipment{second, second, first} {
			take()
			must(t, r.deliver(repeat))
		}
		take()
		slices.Sort(taken)
		if got := strings.Join(taken, ""); got != `{"k":"a","n":1}{"k":"a","n":2}{"k":"a"}{"k":"b","n":3}` || r.drafts() > 0 {
			t.Fatalf("after a crash at change %d, the consumer got %s, and %d drafts are left", changes, got, r.drafts())
		}
	}
}

func TestCrashesDoubleNothingOnDisk(t *testing.T) { testCrashes(t, onDisk) }

// stalling is a store whose process stands still just before it stores a record.
type stalling struct {
	Store
	meanwhile func()
}

func (s stalling) secure() error {
	s.meanwhile()
	return s.Store.secure()
}

func testStalledZombie(t *testing.T, where place) {
	r := newRig(t, where, "part.jsonl")
	zombie := *r
	zombie.Store = stalling{r.Store, func() {
		successor := NewSeries(r.Options)
		successor.tidy[idOf(shipmentOf(1)).sender] = true // so it leaves the zombie's drafts
		must(t, successor.Deliver(t.Context(), shipmentOf(1, "{}\n")))
		must(t, r.Store.remove(t.Context(), r.files()[0]))
		must(t, successor.Deliver(t.Context(), shipmentOf(2, `{"n":2}`+"\n")))
	}}
	must(t, zombie.deliver(shipmentOf(1, "{}\n")))
	r.expect(`{"n":2}`)
	if r.drafts() > 0 {
		t.Error("the zombie's drafts are left")
	}
}

func TestAStalledZombiePublishesNothingOnDisk(t *testing.T) { testStalledZombie(t, onDisk) }

func TestANewerLedgerIsRefused(t *testing.T) {
	r := newRig(t, onDisk, "part.jsonl")
	ledger := newLedger(r.Store, r.Pattern)
	must(t, ledger.write(t.Context(), ledger.recordName(idOf(shipmentOf(1))), record{Version: ledgerVersion + 1}, true))
	if err := r.deliver(shipmentOf(1, "{}\n")); err == nil || !strings.Contains(err.Error(), "newer version") {
		t.Errorf("got %v", err)
	}
}

// generated is a shipment's batches, which are made when they are read.
type generated struct {
	batches, events int
	append          func(dst []byte, n int) []byte
}

func (g generated) Len() int { return g.batches }

func (g generated) Read(number int, buffer []byte) (connector.Batch, error) {
	buffer = buffer[:0]
	for i := range g.events {
		buffer = append(g.append(buffer, number*g.events+i), '\n')
	}
	return buffer, nil
}

func generate(batches, events int, appendEvent func(dst []byte, n int) []byte) connector.Shipment {
	shipment := shipmentOf(1)
	shipment.Batches = generated{batches, events, appendEvent}
	return shipment
}

func TestALateFieldOrTypeWidensEveryFileAndLaterOnes(t *testing.T) {
	const batches, unsampled = 4 * sampledBatches, 5
	r := newRig(t, onDisk, "{k}/part.parquet")
	must(t, r.deliver(generate(batches, 1, func(dst []byte, n int) []byte {
		if n == unsampled {
			return append(dst, `{"k":"b","n":0.5,"late":{"x":true}}`...)
		}
		return append(dst, `{"k":"a","n":1}`...)
	})))
	must(t, r.deliver(shipmentOf(2, `{"n":2,"k":"c"}`+"\n")))
	want := slices.Repeat([]string{`{"k":"a","n":1.000000000,"late":null}`}, batches-1)
	r.expect(append(want, `{"k":"b","n":0.500000000,"late":{"x":true}}`, `{"k":"c","n":2.000000000,"late":null}`)...)
}

func TestTheLastOfTwoFieldsWithOneNameDecidesThePartition(t *testing.T) {
	const batches, unsampled = 4 * sampledBatches, 5
	r := newRig(t, onDisk, "{k}/part.parquet")
	must(t, r.deliver(generate(batches, 1, func(dst []byte, n int) []byte {
		if n == unsampled {
			return append(dst, `{"k":"a","k":"b"}`...)
		}
		return append(dst, `{"k":"a"}`...)
	})))
	if files := r.files(); len(files) != 2 {
		t.Errorf("the files are %v", files)
	}
}

func TestCSVHasAColumnForEachFieldOrRefusesTheEvent(t *testing.T) {
	r := newRig(t, onDisk, "part.csv")
	shipment := shipmentOf(1, `{"a":{"b":"=1"}}`+"\n"+`{"a":{"b":1},"a.b":2}`+"\n"+`{"c":[1,2]}`+"\n")
	var refused []string
	shipment.Refuse = func(event []byte, _ error) error {
		refused = append(refused, string(event))
		return nil
	}
	must(t, r.deliver(shipment))
	must(t, r.deliver(shipment))
	got := string(r.content(r.files()[0]))
	if got != "a.b,c\n'=1,\n,\"[1,2]\"\n" || !slices.Equal(refused, slices.Repeat([]string{`{"a":{"b":1},"a.b":2}`}, 2)) {
		t.Errorf("the file has %q, and %q were refused", got, refused)
	}
}

func TestFilesHaveAboutTheirSizeAndKeepTheOrder(t *testing.T) {
	const size, batches, events = 100 << 10, 40, 1000
	for _, path := range []string{"part.jsonl", "part.json.zst", "part.parquet"} {
		r := newRig(t, onDisk, path)
		r.Size = size
		series := NewSeries(r.Options)
		appendEvent := func(dst []byte, n int) []byte {
			return fmt.Appendf(dst, `{"n":%d,"noise":"%x","same":"some text that is in every event"}`, n, rand.NewPCG(uint64(n), 1).Uint64())
		}
		must(t, series.Deliver(t.Context(), generate(batches, events, appendEvent)))
		files := r.files()
		var total int
		for i, name := range files {
			got := len(r.content(name))
			total += got
			if got > size*11/10 || got < size*6/10 && i < len(files)-1 {
				t.Errorf("%s has %d bytes", name, got)
			}
		}
		all := r.events()
		var jsonBytes int
		for n := range batches * events {
			want := appendEvent(nil, n)
			jsonBytes += len(want)
			if len(all) != batches*events || string(all[n]) != string(want) {
				t.Fatalf("%s: event %d of %d is out of place", path, n, len(all))
			}
		}
		_, asked := series.Gather()
		if next := int(asked) * total / jsonBytes; next < size*8/10 || next > size {
			t.Errorf("%s: the next shipment would make %d bytes", path, next)
		}
	}
}

// watched is a store that keeps nothing, and notes what its process holds.
type watched struct {
	Store
	open, mostOpen, files atomic.Int64
}

func (w *watched) create(_ context.Context, _ shipmentID, path string) (draftWriter, error) {
	w.mostOpen.Store(max(w.mostOpen.Load(), w.open.Add(1)))
	w.files.Add(1)
	return discarded{w, path}, nil
}

type discarded struct {
	store *watched
	path  string
}

func (discarded) Write(p []byte) (int, error) { return len(p), nil }
func (discarded) abort()                      {}

func (d discarded) finish() (draft, error) {
	d.store.open.Add(-1)
	return draft{Path: d.path, ID: "gone"}, nil
}

func TestMemoryAndOpenFilesAreBoundedWithManyPartitions(t *testing.T) {
	const partitions, batches, events, memoryLimit = 10_000, 600, 250, 64 << 20
	r := newRig(t, onDisk, "{k}/part.parquet")
	store := &watched{Store: r.Store}
	r.Store = store
	before := debug.SetMemoryLimit(memoryLimit)
	series := NewSeries(r.Options)
	debug.SetMemoryLimit(before)
	padding := strings.Repeat("x", 1000)
	var mostHeld atomic.Uint64
	must(t, series.Deliver(t.Context(), generate(batches, events, func(dst []byte, n int) []byte {
		if n%(37*events) == 0 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			mostHeld.Store(max(mostHeld.Load(), stats.HeapAlloc))
		}
		return fmt.Appendf(dst, `{"k":%d,"padding":"%s"}`, n%partitions, padding)
	})))
	if store.files.Load() != partitions || store.mostOpen.Load() > maxOpenFiles || mostHeld.Load() > memoryLimit/2 {
		t.Errorf("%d files were written, %d at once, with %d MiB held", store.files.Load(), store.mostOpen.Load(), mostHeld.Load()>>20)
	}
}

func TestLargeAndSmallSharesOfAPartitionStayInOrder(t *testing.T) {
	const batches, events = 200, 100
	r := newRig(t, onDisk, "{k}/part.jsonl")
	before := debug.SetMemoryLimit(64 << 20)
	series := NewSeries(r.Options)
	debug.SetMemoryLimit(before)
	padding := strings.Repeat("x", 2000)
	partitionOf := func(n int) int {
		if n%10 == 0 {
			return n / 10 % 3
		}
		return n / 3000 % 3
	}
	appendEvent := func(dst []byte, n int) []byte {
		return fmt.Appendf(dst, `{"k":%d,"n":%d,"padding":"%s"}`, partitionOf(n), n, padding)
	}
	must(t, series.Deliver(t.Context(), generate(batches, events, appendEvent)))
	var want []string
	for k := range 3 {
		for n := range batches * events {
			if partitionOf(n) == k {
				want = append(want, string(appendEvent(nil, n)))
			}
		}
	}
	r.expect(want...)
}

// run plays a finite run that reads a file.
func (r *rig) run(input, content string, durable bool) error {
	must(r.t, os.WriteFile(input, []byte(content), 0o600))
	r.Inputs = func() Inputs { return DescribeInputs("out", []string{input}, nil) }
	series := NewSeries(r.Options)
	if err := series.Begin(r.t.Context(), file.Start{Fresh: true, FromStart: true, Durable: durable}); err != nil {
		return err
	}
	shipment := transient(shipmentOf(time.Now().UnixMicro(), content))
	shipment.Resumable = durable
	return series.Deliver(r.t.Context(), shipment)
}

func testReruns(t *testing.T, where place) {
	const a, b, c = `{"k":"a"}`, `{"k":"b"}`, `{"k":"c"}`
	t.Chdir(t.TempDir())
	r := newRig(t, where, "{k}/part.jsonl")
	refuses := func(err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "written twice") {
			t.Errorf("got %v", err)
		}
	}
	for changes := range 3 {
		if err := r.dyingAfter(changes).run("monday", a+"\n"+b+"\n", false); !errors.Is(err, errCrash) {
			t.Fatalf("got %v", err)
		}
	}
	must(t, r.run("monday", a+"\n"+b+"\n", false))
	must(t, r.run("monday", a+"\n"+b+"\n", false))
	r.expect(a, b)
	must(t, r.run("tuesday", b+"\n", false))
	r.expect(a, b, b)
	refuses(r.run("monday", a+"\n"+c+"\n", false))
	refuses(r.run("copy", b+"\n", false))
	refuses(r.run("tuesday", b+"\n", true))
	must(t, r.run("monday", c+"\n", false))
	r.expect(a, b, b, c)
	if r.drafts() > 0 {
		t.Error("drafts of the runs that died are left")
	}
}

func TestARerunReplacesOrIsRefusedOnDisk(t *testing.T) { testReruns(t, onDisk) }

func TestOneParquetFileKeepsItsSendersRows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "out.parquet")
	expect := func(want string) {
		t.Helper()
		content, err := os.ReadFile(path)
		must(t, err)
		if got := string(slices.Concat(eventsIn(t, Format{Name: "parquet"}, content)...)); got != want {
			t.Errorf("the file has %s, want %s", got, want)
		}
	}
	deliver := func(shipment connector.Shipment) { must(t, NewSingle(path, nil).Deliver(t.Context(), shipment)) }
	finish := func(start file.Start) {
		single := NewSingle(path, nil)
		must(t, errors.Join(single.Begin(t.Context(), start), single.Finish(t.Context())))
	}
	first := shipmentOf(1, `{"n":1}`+"\n")
	second := shipmentOf(2, `{"n":2}`+"\n")
	for _, shipment := range []connector.Shipment{first, first, second, first, second} {
		deliver(shipment)
	}
	finish(file.Start{})
	expect(`{"n":1}{"n":2}`)
	deliver(shipmentOf(3, `{"n":"x","more":[1]}`+"\n"))
	expect(`{"n":1,"more":null}{"n":2,"more":null}{"n":"x","more":[1]}`)
	deliver(transient(shipmentOf(1, `{"other":1}`+"\n")))
	deliver(first)
	deliver(second)
	expect(`{"other":1}`) // until the run that replaces it has succeeded
	finish(file.Start{})
	expect(`{"n":1}{"n":2}`)
	finish(file.Start{Fresh: true})
	expect("")
}

func TestChosenColumnsAreFlatAndInOrder(t *testing.T) {
	r := newRig(t, onDisk, "{k}.parquet")
	wider := new(inferred.Schema)
	wider.Observe([]byte(`{"dropped":1,"n":0.5}`))
	must(t, newLedger(r.Store, r.Pattern).saveSchema(t.Context(), wider))
	r.Format.Columns = []string{"user.name", "absent", "n"}
	must(t, r.deliver(shipmentOf(1, `{"k":1,"n":1,"user":{"name":"Ada"}}`+"\n")))
	r.expect(`{"user.name":"Ada","absent":null,"n":1.000000000}`)
}
