package expr

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
)

const sample = `{"n":7,"x":2.50,"s":"a\u0062c","t":true,"z":null,"big":9007199254740993,"max":9223372036854775807,` +
	`"count":2,"list":[3,null,1],"o":{"b":1.0, "a":2},"a.b":5,"zone":"Asia/Kolkata"}`

var errTableDown = errors.New("the table is down")

func echoKey(e *event.Event, table string, key []byte) ([]byte, error) {
	if table == "down" {
		return nil, errTableDown
	}
	return e.Arena().Keep(append(event.AppendMember(append(e.Arena().Tail(), '{'), []byte(`"key"`), key), '}')), nil
}

func load(t testing.TB, layout *event.Layout, text string) *event.Event {
	t.Helper()
	e := event.NewBatch(layout).Add()
	if err := e.Load([]byte(text)); err != nil {
		t.Fatal(err)
	}
	e.Input, e.Time = "orders", event.TimeOf(time.Date(2024, 1, 31, 23, 30, 0, 0, time.UTC))
	e.Hidden = []byte(`{"_op":"u","_source":{"ts_ms":5}}`)
	return e
}

func evaluate(t testing.TB, text, record string) (string, error) {
	t.Helper()
	var layout event.Layout
	p, err := Compile(text, &layout)
	if err != nil {
		return "", err
	}
	result, err := p.Value(load(t, &layout, record), echoKey)
	return string(result), err
}

func TestValues(t *testing.T) {
	for want, texts := range map[string][]string{
		`null`: {
			`no`, `no.a[0].b`, `n.a`, `z + 1`, `-z`, `n % 0`, `x / 0.0`, `upper(z)`, `string(no)`, `round(z, 2)`, `len(z)`, `s + z`,
			`map(z, # + 1)`, `list[9]`, `z[1:]`, `float(1e308) * 10`, `log(0)`, `_time - z`, `z - duration("1s")`, `lookup("t", z)`, `urlHost("/a")`,
		},
		`false`: {`z < 1`, `z >= z`, `z and t`, `z in [1]`, `n in z`, `z contains "a"`, `z matches "a"`, `s == 1`, `big == 9007199254740992.0`},
		`true`: {
			`not z`, `z or t`, `z == nil`, `no != 1`, `z in list`, `s == "abc"`, `s in ["abc"]`, `7.0 in [n]`, `x in [2.5]`, `n in 1..7`,
			`"a" in o`, `o == {a: 2, b: 1}`, `max + 1 == 9223372036854775808`, `max + 2 > max + 1`, `1 < n < 8`, `count == count(list, # > 0)`,
			`_time > "2024-02-01T00:00:00+01:00"`, `_time == "2024-01-31 23:30"`, `_op == "u" and _source.ts_ms == 5`,
			`"2024-01-02" - "2024-01-01" == duration("1d")`, `(_time - date("2024-01-31")).Hours() == 23.5`, `a.b == $env["a.b"]`,
			`hour(_time, zone) == 5 and weekday(_time) == 3`, `year("9999-12-31") == 9999`, `all(list, let v = #; any(list, # == v))`,
		},
		`{"b":1.0, "a":2}`:                       {`o`, `z ?? o`, `z ? n : o`, `no ?: o`, `$env["o"]`, `lookup("t", o).key`},
		`{"key":[7,"x"]}`:                        {`lookup("t", [n, "x"])`, `lookup("t", n, "x")`},
		`{"b":3,"a":2}`:                          {`merge(o, {b: 3})`, `fromPairs([["b", 3], ["a", 2]])`, `fromJSON("{\"b\": 3,\n\"a\":2}")`},
		`-9223372036854775809`:                   {`-max - 2`},
		`9223372036854775808`:                    {`2 ** 63`, `abs(-max - 1)`, `(-max - 1) / -1`, `(-max - 1) * -1`},
		`85070591730234615847396907784232501249`: {`max * max`},
		`[1.01,-3,100,1200,0,0,2.68]`:            {`[round(1.005, 2), round(-x), round(99.96, 1), round(1150, -2), round(-0.001, 2), round(9, -5), round(2675e-3, 2)]`},
		`[7,-2,4,2,1]`:                           {`[int("007"), int(-x), sum(list), median(list), min(list)]`},
		`[3,1,null]`:                             {`sort(list, "desc")`, `sortBy(list, -#)`, `uniq(concat([3, 1], list))`},
		`["b","bc",null,null,"25",null]`:         {`[extract(s, "(b)(c)"), extract(s, "b."), extract(s, "x"), extract(s, "(x)?b"), extract(125, "2."), extract(z, "a")]`},
		`[0,20015,111,null]`:                     {`[distanceKm(1, 2, "1", 2), round(distanceKm(0, 0, 0, 180)), round(distanceKm(0, 179.5, 0, -179.5)), distanceKm(z, 0, 0, 0)]`},
		`3.141592653589793`:                      {`pi`, `pi()`, `atan2(0, -1)`, `let pi = pi; pi`},
		`["a","c"]`:                              {`split(s, "b")`},
		`"100% é"`:                               {`urlDecode("100%+%C3%A9")`},
		`"example.com"`:                          {`urlHost("example.com/a")`, `urlHost("http://me@EXAMPLE.com:80/%zz")`},
		`"2024-01-31T23:30:00Z"`:                 {`_time`, `string(_time)`, `truncateTime(_time, "hour", zone)`, `date("31.01.24 23:30", "02.01.06 15:04")`},
		`"2018-11-04T03:00:00Z"`:                 {`truncateTime("2018-11-04T15:00:00Z", "day", "America/Sao_Paulo")`},
	} {
		for _, text := range texts {
			if got, err := evaluate(t, text, sample); got != want || err != nil {
				t.Errorf("%s = %s, %v; want %s", text, got, err, want)
			}
		}
	}
}

func TestDocumentedExamples(t *testing.T) {
	page, err := os.ReadFile("../../../docs/expressions.md")
	if err != nil {
		t.Fatal(err)
	}
	record := regexp.MustCompile("```json\\s+(.*)").FindStringSubmatch(string(page))[1]
	rows := regexp.MustCompile("(?m)^\\| `([^`]+)` \\| `([^`]+)` \\|").FindAllStringSubmatch(string(page), -1)
	if len(rows) < 10 {
		t.Fatalf("found only %d examples", len(rows))
	}
	for _, row := range rows {
		if got, err := evaluate(t, row[1], record); got != row[2] || err != nil {
			t.Errorf("%s = %s, %v; want %s", row[1], got, err, row[2])
		}
	}
}

func TestCompileErrors(t *testing.T) {
	for _, c := range []struct {
		text   string
		offset int
		want   string
	}{
		{`007`, 0, `007 starts with a zero; for text write '007' (in YAML, "'007'"), and for the number write 7`},
		{`zip in [10115, 01067]`, 15, "for the number write 1067"},
		{`x == -00`, 6, "for the number write 0"},
		{`089`, 0, "for the number write 89"},
		{``, 0, "empty"},
		{`"é" + uper(s)`, 6, "did you mean upper?"},
		{`n = 1`, 2, "=="},
		{`now()`, 0, "_time"},
		{`lookup(s, n)`, 7, "in quotes"},
		{`round()`, 0, "too few"},
		{`s matches "("`, 10, "missing closing"},
		{`hour(_time, "Mars")`, 12, "unknown zone"},
		{`_time + duration("soon")`, 8, "not a duration"},
		{`s.size()`, 2, "unknown method"},
		{strings.Repeat("!", 2000) + "t", 1000, "deeply nested"},
	} {
		_, err := Validate(c.text, nil)
		if got, ok := errors.AsType[*Error](err); !ok || got.Offset != c.offset || !strings.Contains(got.Message, c.want) {
			t.Errorf("%.40s: got %#v, want %q at %d", c.text, err, c.want, c.offset)
		}
	}
}

func TestZerosThatStartNoCode(t *testing.T) {
	for _, text := range []string{`0`, `0.07`, `0x0F`, `0o17`, `0e3`, `100`, `"007"`, `a007`, `{007: 1}`} {
		if _, err := Check(text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestEvaluationErrors(t *testing.T) {
	for text, want := range map[string]string{
		`s + n`:                     "wrap it in string()",
		`s < n`:                     "cannot order text and a number",
		`n and t`:                   "true or false",
		`int(s)`:                    `"abc" is not a number`,
		`_time - n`:                 "duration",
		`upper(o)`:                  "upper needs text, not an object",
		`lookup("down", n)`:         errTableDown.Error(),
		`1..max`:                    "too many values",
		`repeat(s, 999999) + s * 2`: "cannot compute",

		`reduce(1..99, #acc + #acc, s)`:                               "too many values",
		`reduce(1..99, #acc * #acc, n)`:                               "digits",
		`let l = 1..9999; let w = repeat(s, 9999); all(l, w != "no")`: "too much work",
	} {
		if got, err := evaluate(t, text, sample); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s = %.40s, %v; want %q", text, got, err, want)
		}
	}
}

func TestWhatAProgramReads(t *testing.T) {
	const text = `let v = a.b; lookup("x", v).c + lookup("y", $env["d e"]) + lookup("x", _time)`
	p, _ := Compile(text, new(event.Layout))
	if tables, _ := Check(text); !slices.Equal(tables, []string{"x", "y"}) || !slices.Equal(p.Fields(), []string{"a", "d e"}) {
		t.Errorf("tables are %q, fields are %q", tables, p.Fields())
	}
	for text, want := range map[string]string{`a?.b[0]`: "a.b.0", `$env["d e"]`: "d e", `$env["a.b"]`: "", `_time`: "", `a + 1`: ""} {
		p, _ := Compile(text, new(event.Layout))
		if got, ok := p.Path(); got != want || ok != (want != "") {
			t.Errorf("%s: path is %q, %v", text, got, ok)
		}
	}
}

func TestConditionsAfterSealingAndAtOnce(t *testing.T) {
	var layout event.Layout
	e := load(t, &layout, sample)
	compile := func(text string) *Program {
		p, err := Compile(text, &layout)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	if holds, err := compile(`no`).Bool(e, nil); holds || err != nil {
		t.Errorf("null gave %v, %v", holds, err)
	}
	if _, err := compile(`n`).Bool(e, nil); err == nil {
		t.Error("a number passed for a condition")
	}
	p := compile(`any(list, # == 1) and hour(_time, zone) == 5`)
	var group sync.WaitGroup
	for range 4 {
		e := load(t, &layout, sample)
		group.Go(func() {
			for range 100 {
				if holds, err := p.Bool(e, nil); !holds || err != nil {
					t.Errorf("got %v, %v", holds, err)
				}
			}
		})
	}
	group.Wait()
}

func TestCommonExpressionsDoNotAllocate(t *testing.T) {
	for _, text := range []string{
		`o.a`, `z ?? 1`, `n > 5 and s == "abc" or not t`, `s in ["x", "abc"]`, `x in [1.5, 2]`, `(n + 1) * x / 3 - n % 2`,
		`round(n / x, 2)`, `_input == "orders"`, `_time > "2024-01-01"`, `hour(_time, zone)`, `big > x`, `s + "!"`, `n == 7.0`,
		`round(x * 1.19, 2)`, `n / 3 * x + 1000`, `floor(big / 1000000)`, `div(max, n)`, `"9000.00" > n`, `zone == s`, `zone < s`,
		`zone in ["2024-01-01"]`, `ipToInt("10.0.0." + string(n))`, `string(_time) > "2024-01-31T23:00:00+01:00"`,
	} {
		var layout event.Layout
		p, err := Compile(text, &layout)
		if err != nil {
			t.Fatal(err)
		}
		e := load(t, &layout, sample)
		if count := testing.AllocsPerRun(200, func() { _, err = p.Value(e, nil) }); count > 0 || err != nil {
			t.Errorf("%s: %v allocations, %v", text, count, err)
		}
	}
}

func FuzzValue(f *testing.F) {
	for name := range functions {
		f.Add(name + `(s, 2)`)
		f.Add(name + `(list)`)
	}
	f.Add(`let v = {a: x}; reduce(list, #acc + # ?? 0, 12345678901234567890) > v.a ? s[1:] : _time - duration("1d")`)
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := evaluate(t, text, sample); err == nil && event.Validate([]byte(got)) != nil {
			t.Fatalf("%s = %s, which is not JSON", text, got)
		}
	})
}

func TestPiGivesWayToAField(t *testing.T) {
	if got, err := evaluate(t, `[pi, floor(pi())]`, `{"pi":null}`); got != `[null,3]` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWrongPatternsAndLatitudesAreRefused(t *testing.T) {
	for text, want := range map[string]string{`extract(s, "(")`: "missing closing )", `distanceKm(120, 30, 0, 0)`: "120 is no latitude"} {
		if _, err := Inspect(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
