package sequence_test

import (
	"fmt"
	"testing"

	"example.com/garnish/garnishtest"
)

func TestAConditionReadsTheTimesOfEarlierItems(t *testing.T) {
	p := garnishtest.Parse(t, `inputs: {in: {time: ts}}
steps:
  - sequence:
      key: k
      within: 1h
      match:
        - {name: a, times: 2}
        - {name: b, when: "_time - a[-1]._time > duration('90s')"}
        - {name: c, when: "_time - b._time > b._time - a[0]._time"}`, garnishtest.Options{})
	var events []string
	for _, second := range []int{0, 10, 100, 101, 202, 203} {
		events = append(events, at(second, `"n":0`))
	}
	p.Send("in", events...)
	p.End()
	expect(t, p, "", fmt.Sprintf(`{"k":1,"a":[%s,%s],"b":%s,"c":%s}`, events[0], events[1], events[3], events[5]))
}

func TestACellMayHaveItsItemsAsYAML(t *testing.T) {
	p := garnishtest.Parse(t, fromTable, garnishtest.Options{})
	p.Put("patterns", `{"id":"pair","within":"1m","match":"[{name: a, when: n < 10}, {name: b, when: n >= 10}]"}`)
	p.Put("patterns", `{"id":"pair","within":"1m","match":"# nothing"}`)
	p.Send("in", at(0, `"n":1`), at(1, `"n":10`))
	p.End()
	expect(t, p, "", `{"sequence":"pair","ids":[1,10]}`)
}
