package step_test

import (
	"slices"
	"testing"
	"time"

	"example.com/garnish/step"
)

type limit struct {
	ID   string `json:"id"`
	Most int    `json:"most"`
}

func TestTablesAreReadNowAndAsOf(t *testing.T) {
	tester := start(t, "", "tables: {limits: {key: [id, n], time: since, time_format: unix}}", func(s *step.Setup) {
		limits := step.NewTable[limit](s, "limits")
		s.OnEvent(func(c step.Context, e step.Event) error {
			now, _ := limits.Get(c, c.Key(), 1)
			then, found := limits.AsOf(c, c.Time(), c.Key(), "1")
			e.Set("got", []any{now.Most, then.Most, found})
			return nil
		})
	})
	tester.Put("limits", `{"id":"a","n":1,"since":10,"most":1}`, `{"id":"a","n":1,"since":20,"most":2}`)
	send(tester, "a", 5, 15)
	expect(t, tester.Output(""), `{"k":"a","ts":5,"got":[2,0,false]}`, `{"k":"a","ts":15,"got":[2,1,true]}`)
}

func TestStateIsSeededWhenAbsentOrExpired(t *testing.T) {
	tester := start(t, "", "tables: {limits: {key: id}}", func(s *step.Setup) {
		total := step.NewReduced(s, "total", func(a, b int) int { return a + b }, step.TTL(time.Minute))
		step.NewTable[limit](s, "limits").Seed(total, func(c step.Context, row limit) error {
			total.Set(c, row.Most)
			return nil
		})
		s.OnEvent(func(c step.Context, e step.Event) error {
			e.Set("ts", total.Add(c, 1))
			return nil
		})
	})
	tester.Put("limits", `{"id":"a","most":100}`)
	send(tester, "a", 0, 1, 61)
	send(tester, "b", 61)
	expect(t, tester.Output(""), `{"k":"a","ts":101}`, `{"k":"a","ts":102}`, `{"k":"a","ts":101}`, `{"k":"b","ts":1}`)
}

func TestEachChangeIsToldOnceAndCanSweepEveryKey(t *testing.T) {
	tester := start(t, "ttl: 1h", "tables: {limits: {key: id}}", func(s *step.Setup) {
		count := step.NewReduced(s, "count", func(a, b int) int { return a + b })
		recheck := step.NewSweep(s, "recheck", func(c step.Context, most int) error {
			if n, _ := count.Get(c); n > most {
				c.Emit(map[string]string{"over": c.Key()})
			}
			return nil
		})
		step.NewTable[limit](s, "limits").OnChange(func(c step.Context, before, after *limit) error {
			c.Emit(map[string]*limit{"before": before, "now": after})
			if after != nil {
				recheck.Start(c, after.Most)
			}
			return nil
		})
		s.OnEvent(func(c step.Context, e step.Event) error {
			e.Drop()
			if c.Key() != "stateless" {
				count.Add(c, 1)
			}
			return nil
		})
	})
	tester.Put("limits", `{"id":"x","most":9}`)
	for _, key := range []string{"a", "a", "b", "c", "c", "", "", "stateless"} {
		send(tester, key, 1)
	}
	tester.Crash()
	tester.Put("limits", `{"id":"x","most":9}`)
	expect(t, tester.Output(""), `{"before":null,"now":{"id":"x","most":9}}`)

	tester.Put("limits", `{"id":"x","most":1}`, `{"id":"y","most":1}`)
	expect(t, slices.Sorted(slices.Values(tester.Output(""))),
		`{"before":null,"now":{"id":"y","most":1}}`, `{"before":{"id":"x","most":9},"now":{"id":"x","most":1}}`,
		`{"over":""}`, `{"over":"a"}`, `{"over":"c"}`)

	tester.Delete("limits", "y")
	expect(t, tester.Output(""), `{"before":{"id":"y","most":1},"now":null}`)
}

func TestASweepGoesOnAfterARestart(t *testing.T) {
	visits := 0
	tester := start(t, "", "", func(s *step.Setup) {
		seen := step.NewValue[bool](s, "seen")
		all := step.NewSweep(s, "all", func(c step.Context, _ struct{}) error {
			if visits++; visits == 3 {
				panic("the run stops here")
			}
			c.Emit(map[string]string{"k": c.Key()})
			return nil
		})
		s.OnEvent(func(c step.Context, e step.Event) error { seen.Set(c, true); e.Drop(); return nil })
		s.OnNoKey(func(c step.Context, e step.Event) error { all.Start(c, struct{}{}); e.Drop(); return nil })
	})
	for _, key := range []string{"a", "b", "c", "d"} {
		send(tester, key, 1)
	}
	if err := tester.TrySend("in", `{"ts":1}`); err == nil {
		t.Fatal("the sweep did not stop the run")
	}
	tester.Crash()
	expect(t, slices.Sorted(slices.Values(tester.Output(""))), `{"k":"a"}`, `{"k":"b"}`, `{"k":"c"}`, `{"k":"d"}`)
}

func TestAllFollowsATablesChanges(t *testing.T) {
	tester := start(t, "", withErrors+"tables: {limits: {key: id}}", func(s *step.Setup) {
		limits := step.NewTable[limit](s, "limits")
		s.OnEvent(func(c step.Context, e step.Event) error {
			listed := []int{}
			for row := range limits.All(c) {
				again, _ := limits.Get(c, row.ID)
				listed = append(listed, again.Most)
			}
			e.Set("ts", listed)
			return nil
		})
	})
	send(tester, "a", 1)
	tester.Put("limits", `{"id":"c","most":3}`, `{"id":"a","most":1}`, `{"id":"b","most":2}`)
	send(tester, "a", 2)
	tester.Delete("limits", "b")
	tester.Put("limits", `{"id":"a","most":4}`)
	send(tester, "a", 3)
	tester.Put("limits", `{"id":"d","most":"many"}`)
	send(tester, "a", 4)
	expect(t, tester.Output("out"), `{"k":"a","ts":[]}`, `{"k":"a","ts":[1,2,3]}`, `{"k":"a","ts":[4,3]}`)
	expectFailures(t, tester, "table limits")
}
