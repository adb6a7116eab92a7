package garnish_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/garnish"
	"example.com/garnish/internal/testkit"
)

// record is an event that came out, or a row of a file of expected results.
type record map[string]any

// text returns the value at a dotted path as a CSV cell would have it.
func (r record) text(path string) string {
	first, rest, nested := strings.Cut(path, ".")
	if inner, ok := r[first].(map[string]any); ok && nested {
		return record(inner).text(rest)
	}
	if r[path] == nil {
		return ""
	}
	return fmt.Sprint(r[path])
}

// number returns the number at a dotted path, or 0 for null.
func (r record) number(path string) float64 {
	number, _ := strconv.ParseFloat(r.text(path), 64)
	return number
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// runIn runs a pipeline whose paths are relative to dir.
func runIn(t *testing.T, dir, format string, args ...any) ([]record, *garnish.Summary) {
	t.Helper()
	pipeline := must(garnish.Parse(fmt.Appendf(nil, format, args...), filepath.Join(dir, "pipeline.yaml")))(t)
	var out bytes.Buffer
	summary := must(pipeline.Run(t.Context(), garnish.Options{Stdout: &out, Logger: slog.New(slog.DiscardHandler)}))(t)
	return decode[record](t, out.Bytes()), summary
}

func decode[T any](t *testing.T, lines []byte) (values []T) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(lines))
	for decoder.UseNumber(); decoder.More(); {
		var value T
		if err := decoder.Decode(&value); err != nil {
			t.Fatal(err)
		}
		values = append(values, value)
	}
	return values
}

func readCSV(t *testing.T, dir, name string) (records []record) {
	t.Helper()
	rows := must(csv.NewReader(bytes.NewReader(must(os.ReadFile(filepath.Join(dir, name)))(t))).ReadAll())(t)
	for _, row := range rows[1:] {
		r := record{}
		for i, column := range rows[0] {
			r[column] = row[i]
		}
		records = append(records, r)
	}
	return records
}

// sameRows compares the named fields of two lists of records, in any order.
func sameRows(t *testing.T, got, want []record, fields ...string) {
	t.Helper()
	show := func(records []record) string {
		lines := make([]string, len(records))
		for i, r := range records {
			for _, field := range fields {
				lines[i] += "|" + r.text(field)
			}
		}
		slices.Sort(lines)
		return "\n" + strings.Join(lines, "\n")
	}
	equal(t, "rows", show(got), show(want))
}

func TestChinook(t *testing.T) {
	dir := testkit.Outside(t, "chinook")
	lines, summary := runIn(t, dir, `
inputs: {lines: {file: InvoiceLine.csv}}
tables:
  invoice: {file: Invoice.csv, key: InvoiceId}
  customer: {file: Customer.csv, key: CustomerId}
  employee: {file: Employee.csv, key: EmployeeId}
  track: {file: Track.csv, key: TrackId}
  album: {file: Album.csv, key: AlbumId}
  artist: {file: Artist.csv, key: ArtistId}
  genre: {file: Genre.csv, key: GenreId}
  media: {file: MediaType.csv, key: MediaTypeId}
steps:
  - join: {on_miss: fail, table: invoice, key: InvoiceId}
  - join: {on_miss: fail, table: customer, key: invoice.CustomerId}
  - join: {on_miss: fail, table: employee, key: customer.SupportRepId}
  - join: {on_miss: fail, table: track, key: TrackId}
  - join: {on_miss: fail, table: album, key: track.AlbumId}
  - join: {on_miss: fail, table: artist, key: album.ArtistId}
  - join: {on_miss: fail, table: genre, key: track.GenreId}
  - join: {on_miss: fail, table: media, key: track.MediaTypeId}`)
	rows := map[string]int64{}
	for _, table := range summary.Tables {
		rows[table.Name] = table.Rows
	}
	equal(t, "rows", fmt.Sprint(rows), "map[album:347 artist:275 customer:59 employee:8 genre:25 invoice:412 media:5 track:3503]")
	equal(t, "lines", len(lines), 2240)
	genres, zeroLed := map[string]int{}, map[string]bool{}
	for _, line := range lines {
		genres[line.text("genre.Name")]++
		equal(t, "price", line.text("UnitPrice"), line.text("track.UnitPrice"))
		equal(t, "country", line.text("invoice.BillingCountry"), line.text("customer.Country"))
		if code := line.text("customer.PostalCode"); strings.HasPrefix(code, "0") {
			zeroLed[code] = true
		}
	}
	equal(t, "Rock, Latin and Metal", [3]int{genres["Rock"], genres["Latin"], genres["Metal"]}, [3]int{835, 386, 264})
	equal(t, "postal codes that start with 0", len(zeroLed), 6)

	invoices, _ := runIn(t, dir, `
inputs: {invoices: {file: Invoice.csv}}
tables: {lines: {file: InvoiceLine.csv, key: InvoiceLineId}}
steps:
  - join: {table: lines, key: InvoiceId, column: InvoiceId, many: true}
  - set: {computed: "round(sum(map(lines, .UnitPrice * .Quantity)), 2)"}`)
	var total float64
	for _, invoice := range invoices {
		equal(t, "total", invoice.number("computed"), invoice.number("Total"))
		total += invoice.number("computed")
	}
	near(t, "sum of totals", total, 2328.60, 1e-6)

	_, summary = runIn(t, dir, `
inputs: {staff: {file: Employee.csv}}
tables: {boss: {file: Employee.csv, key: EmployeeId}}
steps: [{join: {table: boss, key: ReportsTo}}]`)
	equal(t, "employees with no boss", fmt.Sprint(summary.Joins[0].Reasons), "map[no_key:1]")
}

func TestEuroReferenceRates(t *testing.T) {
	dir := testkit.Outside(t, "ecb-fx")
	conversions, _ := runIn(t, dir, `
inputs: {cases: {file: expected.csv, time: date, set: {currency: 'from == "EUR" ? to : from'}}}
tables: {fx: {file: rates-long.csv, key: currency, time: date}}
steps:
  - join: {table: fx, key: currency, as_of: true}
  - set: {converted: 'from == "EUR" ? amount * fx.rate : amount / fx.rate'}`)
	equal(t, "cases", len(conversions), 5)
	for _, c := range conversions {
		near(t, "amount", c.number("converted"), c.number("expected_amount"), 1e-5)
		equal(t, "rate's date", c.text("fx.date"), c.text("rate_date"))
		equal(t, "before the first rate", c.text("_miss.fx") == "not_yet_valid", c["expected_amount"] == nil)
	}

	days, _ := runIn(t, dir, `
inputs: {days: {file: rates-long.csv, time: date, where: currency == "USD", set: {currency: '"ISK"'}}}
tables: {fx: {file: rates-long.csv, key: currency, time: date}}
steps: [{join: {table: fx, key: currency, as_of: true, max_age: 7d}}]`)
	days = slices.DeleteFunc(days, func(day record) bool { return day.text("_miss.fx") != "too_old" })
	if len(days) == 0 {
		t.Fatal("no rate of the krona was too old")
	}
	equal(t, "the krona's gap", days[0].text("date")+" "+days[len(days)-1].text("date"), "2008-12-17 2018-01-31")
}

func TestCSVSpectrum(t *testing.T) {
	paths := must(filepath.Glob(testkit.Outside(t, "csv-spectrum", "*.csv")))(t)
	equal(t, "files", len(paths), 8)
	for _, path := range paths {
		for name, lineEnd := range map[string][2]string{"LF": {"\n", `\n`}, "CRLF": {"\r\n", `\r\n`}} {
			t.Run(filepath.Base(path)+"/"+name, func(t *testing.T) {
				dir, text := t.TempDir(), must(os.ReadFile(path))(t)
				if err := os.WriteFile(filepath.Join(dir, "a.csv"), bytes.ReplaceAll(text, []byte("\n"), []byte(lineEnd[0])), 0o666); err != nil {
					t.Fatal(err)
				}
				got, _ := runIn(t, dir, `inputs: {rows: {file: a.csv, types: text}}`)
				expected := must(os.ReadFile(strings.TrimSuffix(path, ".csv") + ".expected.jsonl"))(t)
				want := decode[record](t, bytes.ReplaceAll(expected, []byte(`\n`), []byte(lineEnd[1])))
				equal(t, "rows", fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
			})
		}
	}
}

func TestFlinkTemporalJoins(t *testing.T) {
	dir := testkit.Outside(t, "flink-temporal-join")
	for _, rates := range []string{"delete", "backdated-delete", "upsert", "same-time"} {
		for _, join := range []struct{ name, key, onMiss string }{
			{"left", "currency", "keep"}, {"inner", "currency", "drop"}, {"two keys", "[currency, currency_no]", "drop"},
		} {
			t.Run(rates+"/"+join.name, func(t *testing.T) {
				got, _ := runIn(t, dir, `
inputs: {orders: {file: orders.csv, time: order_time}}
tables: {rates: {file: rates-%s.csv, key: %s, time: currency_time, delete_when: op == "delete"}}
steps: [{join: {table: rates, key: %[2]s, as_of: true, into: ., fields: [rate, currency_time], on_miss: %s}}]`, rates, join.key, join.onMiss)
				want := slices.DeleteFunc(readCSV(t, dir, "expected-"+rates+".csv"), func(r record) bool { return join.onMiss == "drop" && r["rate"] == "" })
				sameRows(t, got, want, "order_id", "currency", "amount", "order_time", "rate", "currency_time")
			})
		}
	}
}

func TestFlinkTemporalJoinToDebezium(t *testing.T) {
	dir := testkit.Outside(t, "flink-debezium-temporal-join")
	got, _ := runIn(t, dir, `
inputs: {orders: {file: orders.csv, time: order_time}}
tables:
  products:
    file: product_changelog.jsonl
    changelog: debezium
    key: product_id
    time: _source.ts_ms
    set: {product_update_time: date(_source.ts_ms)}
steps:
  - join:
      table: products
      key: product_id
      as_of: true
      into: .
      fields: {matched_product_id: product_id, product_name: product_name, product_price: product_price, product_update_time: product_update_time}
  - set: {order_amount: quantity * product_price}`)
	want := readCSV(t, dir, "expected.csv")
	if len(got) != len(want)+1 {
		t.Fatalf("got %d orders, want %d", len(got), len(want)+1)
	}
	sameRows(t, got[:len(want)], want, "order_id", "order_time", "matched_product_id", "product_update_time", "purchaser", "product_name", "quantity")
	for i, order := range want {
		near(t, "price", got[i].number("product_price"), order.number("product_price"), 0)
		near(t, "amount", got[i].number("order_amount"), order.number("order_amount"), 1e-9)
	}
	equal(t, "the last order", got[len(want)].text("_miss.products"), "deleted")
}

func TestDebeziumChangeFiles(t *testing.T) {
	dir := testkit.Outside(t, "debezium-flink")
	for file, rows := range map[string]int64{
		"data-schema-include": 10, "data-schema-exclude": 10,
		"postgres-data-schema-include": 10, "postgres-data-schema-exclude": 10,
		"postgres-data-replica-identity": 11, // its delete names no row
	} {
		t.Run(file, func(t *testing.T) {
			got, summary := runIn(t, dir, `
inputs: {expected: {file: expected-final-table.csv}}
tables: {row: {file: debezium-%s.jsonl, changelog: debezium, key: id}}
steps: [{join: {table: row, key: id, on_miss: fail}}]`, file)
			equal(t, "rows", summary.Tables[0].Rows, rows)
			equal(t, "rows compared", len(got), 10)
			for _, r := range got {
				equal(t, "name", r.text("row.name"), r.text("name"))
				equal(t, "description", r.text("row.description"), r.text("description"))
				equal(t, "weight", float32(r.number("row.weight")), float32(r.number("weight")))
			}
		})
	}
}

func TestFlightsExample(t *testing.T) {
	type flight struct {
		Plane   struct{ Seats int }
		Weather struct{ Temp float64 }
	}
	dir := must(filepath.Abs(testkit.Outside(t, "nycflights13")))(t)
	t.Setenv("FLIGHTS", dir)
	for _, weather := range []string{"weather.csv", "weather-utc.csv"} {
		t.Run(weather, func(t *testing.T) {
			t.Setenv("WEATHER", weather)
			var out bytes.Buffer
			summary := must(must(garnish.Load("examples/flights/pipeline.yaml"))(t).Run(t.Context(), garnish.Options{Stdout: &out}))(t)
			for i, want := range []string{"map[]", "map[no_key:155 unknown_key:4324]", "map[unknown_key:680]", "map[]"} {
				equal(t, summary.Joins[i].Step, fmt.Sprint(summary.Joins[i].Reasons), want)
			}
			flights, seats, temp := decode[flight](t, out.Bytes()), 0, 0.0
			for _, f := range flights {
				seats, temp = seats+f.Plane.Seats, temp+f.Weather.Temp
			}
			equal(t, "flights", len(flights), 27_004)
			equal(t, "seats", seats, 3_075_040)
			near(t, "temperatures", temp, 986_561.84, 1e-4)

			_, summary = runIn(t, dir, `
inputs: {flights: {file: flights-01.csv, time: time_hour, zone: America/New_York}}
tables: {weather: {file: %s, key: [origin, hour], set: {hour: 'date(time_hour, "", "America/New_York")'}}}
steps: [{set: {hour: _time}}, {join: {table: weather, key: [origin, hour]}}, {filter: "false"}]`, weather)
			equal(t, "misses of an exact join", summary.Joins[0].Misses, 52)
		})
	}
}
