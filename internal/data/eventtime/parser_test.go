package eventtime

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
)

func timeParser(t testing.TB, format, zone string) *Parser {
	t.Helper()
	p, err := parserIn(format, zone)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTimeShapes(t *testing.T) {
	for want, values := range map[string][]string{
		"2024-01-31T21:30:00Z": {
			`"2024-01-31T21:30:00Z"`, `"2024-01-31t21:30:00z"`, `" 2024-01-31 21:30 "`, `"2024-01-31T22:30:00+01:00"`,
			`"2024-01-31 22:30:00+0100"`, `"2024-01-31 20:30:00-01"`, `"2024-01-31 21:30:00 UTC"`, `"2024/01/31 21:30"`,
			`"2024\/1\/31 9:30 pm"`, `"31 Jan 2024 21:30"`, `"Jan 31, 2024, 9:30:00 PM"`, `"January 31st, 2024 at 9:30PM"`,
			`"Wed, 31 Jan 2024 21:30:00 GMT"`, `"[31/Jan/2024:14:30:00 -0700]"`, `"20240131T213000Z"`, `"31.01.2024 21:30"`,
			`"Wed Jan 31 21:30:00 2024"`, `"Wed Jan 31 22:30:00 +0100 2024"`, `"2024-01-31 22:30:00 +0100 CET"`,
			`"2024-01-31T22:30+01:00[Europe/Paris]"`, `"Wed Jan 31 2024 22:30:00 GMT+0100 (CET)"`,
			`1706736600`, `"1706736600"`, `1706736600000`, `1706736600000000`, `1706736600000000000`, `1.7067366e9`,
		},
		"2024-01-31T00:00:00Z":           {`"2024-01-31"`, `"31-JAN-2024"`, `"2024-01-31 12:00 AM"`, `"2024-01-30T24:00:00Z"`},
		"2024-01-31T21:30:00.123456789Z": {`"2024-01-31 21:30:00,1234567899"`, `1706736600.123456789`, `1706736600123.456789`},
		"1969-12-31T23:59:58.5Z":         {`-1.5`},
		"1970-01-01T00:00:00Z":           {`0`},
		"1973-03-03T09:46:40Z":           {`100000000`, `100000000000`, `100000000000000`, `100000000000000000`},
	} {
		for _, value := range values {
			got, err := timeParser(t, "", "").Parse([]byte(value))
			if text := string(got.AppendRFC3339(nil)); err != nil || text != want {
				t.Errorf("%s = %s, %v; want %s", value, text, err, want)
			}
		}
	}
}

func TestTimeFormatsAndZones(t *testing.T) {
	for _, c := range []struct{ format, zone, value, want string }{
		{"unix_ms", "", `1500`, "1970-01-01T00:00:01.5Z"},
		{"unix", "", `20240131`, "1970-08-23T06:15:31Z"},
		{"day_first", "", `"01/02/2024"`, "2024-02-01T00:00:00Z"},
		{"month_first", "", `"1/2/2024 1:05 PM"`, "2024-01-02T13:05:00Z"},
		{"day_first", "", `"31/01/24"`, "2024-01-31T00:00:00Z"},
		{"day_first", "", `"31.01.69 9:30"`, "1969-01-31T09:30:00Z"},
		{"day_first", "", `"31-Jan-24"`, "2024-01-31T00:00:00Z"},
		{"month_first", "", `"1/31/68"`, "2068-01-31T00:00:00Z"},
		{"month_first", "", "\"1/31/2024 1:05:00\u202fPM\"", "2024-01-31T13:05:00Z"},
		{"", "", `"Jan\u00a031, 2024, 1:05 \u00a0PM"`, "2024-01-31T13:05:00Z"},
		{"%F %I:%M %p", "", `"2024-01-31 01:05\u202fPM"`, "2024-01-31T13:05:00Z"},
		{"%F %I:%M\u202f%p", "", `"2024-01-31 01:05\u202fPM"`, "2024-01-31T13:05:00Z"},
		{"%Y%m%d", "+05:30", `20240131`, "2024-01-30T18:30:00Z"},
		{"%d/%m/%y %p %I.%M", "", `"31/01/99 PM 12.05"`, "1999-01-31T12:05:00Z"},
		{"%F %T.%f %z", "", `"2024-01-31 10:00:00.25 +01:00"`, "2024-01-31T09:00:00.25Z"},
		{"%Y-%j", "", `"2024-366"`, "2024-12-31T00:00:00Z"},
		{"", "Europe/Berlin", `"2024-10-27 02:30"`, "2024-10-27T00:30:00Z"},
		{"", "Europe/Berlin", `"2024-10-27 02:30 CET"`, "2024-10-27T01:30:00Z"},
		{"", "Europe/Berlin", `"2024-10-27 03:00"`, "2024-10-27T02:00:00Z"},
		{"", "Europe/Berlin", `"2024-03-31 02:30"`, "2024-03-31T01:30:00Z"},
		{"", "America/New_York", `"2024-11-03 01:30"`, "2024-11-03T05:30:00Z"},
		{"", "Australia/Lord_Howe", `"2024-04-07 01:45"`, "2024-04-06T14:45:00Z"},
	} {
		got, err := timeParser(t, c.format, c.zone).Parse([]byte(c.value))
		if text := string(got.AppendRFC3339(nil)); err != nil || text != c.want {
			t.Errorf("%+v: got %s, %v", c, text, err)
		}
	}
}

func TestBadTimes(t *testing.T) {
	for _, c := range []struct{ format, zone, value, want string }{
		{"", "", `"01/02/2024"`, "day_first or month_first"},
		{"", "", `"31.01.24"`, "time_format"},
		{"day_first", "", `"31/01/202"`, "time_format"},
		{"day_first", "", `"31 Jan 09:30"`, "time_format"},
		{"", "", `20240131`, "time_format"},
		{"", "", `"20240131213000"`, "time_format"},
		{"", "", `"2023-02-29"`, "no such date"},
		{"", "", `"2024-01-31T25:00:00Z"`, "no such date"},
		{"", "", `"2024-01-31 10:00 CST"`, "set zone"},
		{"", "", `"2024-01-31T10:00:00+25:00"`, "time_format"},
		{"", "", `"2024-01-31 13:00 PM"`, "time_format"},
		{"", "", `""`, "time_format"},
		{"", "", `null`, "null"},
		{"", "", ``, "absent"},
		{"", "", `true`, "boolean"},
		{"unix", "", `1706736600000`, "unit"},
		{"unix", "", `"2024-01-31"`, "needs a number"},
		{"%Y-%m", "", `"2024-01-31"`, "does not fit"},
		{"yyyy-MM-dd", "", ``, "unknown time_format"},
		{"%Y %Q", "", ``, "unknown directive"},
		{"%H:%M", "", ``, "no year"},
		{"", "Mars/Olympus", ``, "unknown zone"},
	} {
		p, err := parserIn(c.format, c.zone)
		if err == nil {
			_, err = p.Parse([]byte(c.value))
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestTimesSaturate(t *testing.T) {
	p := timeParser(t, "", "")
	first, _ := p.Parse([]byte(`"0001-01-01"`))
	last, _ := p.Parse([]byte(`"9999-12-31"`))
	for i, c := range [][2]event.Time{
		{first, event.MinTime}, {last, event.MaxTime}, {event.MaxTime.Add(1), event.MaxTime}, {event.MinTime.Add(-1), event.MinTime},
		{event.Time(-5).Add(math.MinInt64), event.MinTime}, {event.NoTime.Add(1), event.NoTime}, {event.Time(1).Add(2), 3},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: got %d, want %d", i, c[0], c[1])
		}
	}
}

func TestTimesRoundTripWithoutAllocating(t *testing.T) {
	p, random := timeParser(t, "", "Europe/Berlin"), rand.New(rand.NewPCG(1, 2))
	for range 200 {
		want := event.Time(1e17 + random.Int64N(9e18))
		local := want.Std().In(time.FixedZone("", (random.IntN(96)-48)*900))
		for _, text := range []string{strconv.Quote(local.Format(time.RFC3339Nano)), strconv.FormatInt(int64(want), 10)} {
			value, got := []byte(text), event.NoTime
			if allocations := testing.AllocsPerRun(5, func() { got, _ = p.Parse(value) }); got != want || allocations > 0 {
				t.Fatalf("%s = %d with %v allocations, want %d", text, got, allocations, want)
			}
		}
	}
}

func FuzzTimeParser(f *testing.F) {
	for _, seed := range []string{"2024-01-31T21:30:00.5+01:00", "Jan 31, 2024 9:30 PM", "[31/Jan/2024:14:30:00 -0700]", "-1.5e3"} {
		f.Add(seed, "%d/%b/%Y %I%p %z")
	}
	shapes := timeParser(f, "", "Europe/Berlin")
	f.Fuzz(func(t *testing.T, text, format string) {
		value := event.AppendString(nil, text)
		if p, err := NewParser(format, nil); err == nil {
			if got, err := p.Parse(value); (got == event.NoTime) != (err != nil) {
				t.Fatalf("got %d with %v", got, err)
			}
		}
		got, err := shapes.Parse(value)
		if want, stdErr := time.Parse(time.RFC3339Nano, text); err == nil && stdErr == nil && got != event.TimeOf(want) {
			t.Fatalf("got %v, want %v", got.Std(), want)
		}
	})
}

func parserIn(format, name string) (*Parser, error) {
	zone, err := LoadZone(name)
	if err != nil {
		return nil, err
	}
	return NewParser(format, zone)
}
