package hold_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/garnishtest"
)

const pipeline = `
inputs: {payments: {}}
tables: {frozen: {key: card%s}}
steps:
  - hold: {key: card, table: frozen%s}
`

func start(t *testing.T, table, hold string) *garnishtest.Tester {
	return garnishtest.Parse(t, fmt.Sprintf(pipeline, table, hold), garnishtest.Options{})
}

func expect(t *testing.T, p *garnishtest.Tester, want ...string) {
	t.Helper()
	if got := p.Output(""); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestHoldEqualsAModel(t *testing.T) {
	for seed := range uint64(8) {
		random, p := rand.New(rand.NewPCG(seed, 1)), start(t, "", "")
		frozen, parked := map[int]bool{}, map[int][]string{}
		for n := range 200 {
			var want []string
			switch card := random.IntN(4); random.IntN(8) {
			case 0:
				p.Put("frozen", fmt.Sprintf(`{"card":%d}`, card))
				frozen[card] = true
			case 1:
				p.Delete("frozen", fmt.Sprint(card))
				want, frozen[card], parked[card] = parked[card], false, nil
			case 2:
				p.Crash()
			default:
				payment := fmt.Sprintf(`{"card":%d,"n":%d}`, card, n)
				if p.Send("payments", payment); frozen[card] {
					parked[card] = append(parked[card], payment)
				} else {
					want = []string{payment}
				}
			}
			expect(t, p, want...)
			if got, want := p.Parked(), len(parked[0])+len(parked[1])+len(parked[2])+len(parked[3]); got != want {
				t.Fatalf("seed %d: %d are parked, want %d", seed, got, want)
			}
		}
	}
}

func TestKeysAreNormalizedAsTheTableSays(t *testing.T) {
	p := start(t, ", normalize: [trim, lower]", "")
	p.Put("frozen", `{"card":"ab"}`)
	p.Send("payments", `{"card":" AB"}`, `{"card":null}`)
	expect(t, p, `{"card":null}`)
	if got := p.State("hold", " AB"); got != `{"held":1}` {
		t.Errorf("the key's state is %s", got)
	}
	p.Delete("frozen", "ab")
	expect(t, p, `{"card":" AB"}`)
}

func TestWhatIsHeldAtTheEndStaysHeld(t *testing.T) {
	p := start(t, "", "")
	p.Put("frozen", `{"card":1}`)
	p.Send("payments", `{"card":1}`, `{"card":2}`)
	p.End()
	expect(t, p, `{"card":2}`)
	if got := p.State("hold", "1"); got != `{"held":1}` {
		t.Errorf("the key's state is %s", got)
	}
}

func TestAFullHoldStopsTheRun(t *testing.T) {
	p := start(t, "", ", max_bytes: 100")
	p.Put("frozen", `{"card":1}`)
	err := p.TrySend("payments", slices.Repeat([]string{`{"card":1}`}, 10)...)
	if err == nil || !strings.Contains(err.Error(), "held events fill max_bytes") {
		t.Fatalf("got %v", err)
	}
}

func TestEverySpellingOfAKeyLeavesWithItsRow(t *testing.T) {
	for _, padding := range []int{0, 1 << 20} { // the second takes several calls to go through
		p, name := start(t, ", normalize: [lower]", ""), strings.Repeat("x", padding)
		payment := func(card string) string { return fmt.Sprintf(`{"card":%q}`, card+name) }
		for _, card := range []string{"ab", "cd", "ef"} {
			p.Put("frozen", payment(card))
		}
		p.Send("payments", payment("Ab"), payment("Cd"), payment("Ef"))
		p.Crash()
		p.Send("payments", payment("ab"), payment("aB"), payment("CD"), payment("EF"), payment("aB"))
		for card, want := range map[string]int{"ab": 4, "cd": 2, "ef": 2} {
			p.Delete("frozen", card+name)
			if got := p.Output(""); len(got) != want || slices.ContainsFunc(got, func(e string) bool { return strings.ToLower(e) != payment(card) }) {
				t.Errorf("with %d bytes more in each key, deleting %s freed %.14q", padding, card, got)
			}
		}
	}
}

func TestLaterStepsKeepWhatHeldEventsNeed(t *testing.T) {
	const day = 24 * 60 * 60
	p := garnishtest.Parse(t, `
inputs: {payments: {time: ts, time_format: unix}}
tables: {frozen: {key: card}}
steps:
  - hold: {key: card, table: frozen}
  - dedupe: {key: card, within: 1m}`, garnishtest.Options{})
	payment := func(card, at int) string { return fmt.Sprintf(`{"card":%d,"ts":%d}`, card, at) }
	p.Send("payments", payment(1, 0))
	p.Put("frozen", `{"card":1}`)
	p.Send("payments", payment(1, 100), payment(1, 30), payment(2, 3*day))
	p.Crash()
	p.Send("payments", payment(2, 4*day))
	expect(t, p, payment(1, 0), payment(2, 3*day), payment(2, 4*day))
	p.Delete("frozen", "1")
	expect(t, p, payment(1, 100))
	if state := p.State("dedupe", "1"); state != "" {
		t.Errorf("with nothing held, the key still has %s", state)
	}
}

func TestRetractionsAreHeldInOrder(t *testing.T) {
	for _, keeper := range []string{"hold: {key: card, table: frozen}", "join: {table: cards, key: card, wait: {for: 1h}}"} {
		p := garnishtest.Parse(t, `
inputs: {payments: {time: ts, time_format: unix}}
tables: {frozen: {key: card}, cards: {key: card}}
steps:
  - window: {key: card, tumble: 1m, compute: {n: {fn: count}}}
  - `+keeper+`
  - window: {tumble: 1h, compute: {total: {fn: sum, of: n}}}
  - remove: [window_start, window_end]`, garnishtest.Options{})
		p.Put("frozen", `{"card":1}`)
		p.Send("payments", `{"card":1,"ts":1}`, `{"card":1,"ts":100}`, `{"card":1,"ts":2}`)
		p.Advance(time.Second)
		p.Crash()
		p.Delete("frozen", "1")
		p.Put("cards", `{"card":1}`)
		p.End()
		expect(t, p, `{"total":3}`)
	}
}

func TestFeaturesOfReleasedEventsAreExact(t *testing.T) {
	p := garnishtest.Parse(t, `
inputs: {payments: {time: ts, time_format: unix}}
tables: {frozen: {key: card}}
steps:
  - hold: {key: card, table: frozen}
  - features: {key: card, compute: {n: {fn: count, over: 1m}}}
  - filter: card == 1
  - remove: [card, ts]`, garnishtest.Options{})
	p.Send("payments", `{"card":1,"ts":1}`)
	p.Put("frozen", `{"card":1}`)
	p.Send("payments", `{"card":1,"ts":2}`, `{"card":1,"ts":3}`, `{"card":2,"ts":300000}`, `{"card":2,"ts":400000}`)
	p.Advance(time.Hour)
	p.Delete("frozen", "1")
	expect(t, p, `{"features":{"n":1}}`, `{"features":{"n":2}}`, `{"features":{"n":3}}`)
}
