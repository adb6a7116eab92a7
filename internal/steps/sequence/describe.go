package sequence

import (
	"strconv"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// maxShown bounds the events that are shown of one item.
const maxShown = 10

// Describe implements operator.Describer. For each pattern in force it shows the events that
// each item may yet take: those from the first start that is not decided.
func (in *instance) Describe(key []byte) []byte {
	text := []byte(`{"patterns":[`)
	empty := len(text)
	for _, term := range in.terms.inForce() {
		if term == nil || !in.open(key, term) || in.err != nil {
			continue
		}
		text = append(event.AppendComma(text), '{')
		if in.ID != nil {
			text = event.AppendMember(text, event.AppendString(nil, config.SequenceID), in.ID)
		}
		text = append(event.AppendComma(text), `"waiting":{`...)
		for i := range in.items {
			text = in.describeLane(text, i)
		}
		text = append(text, "}}"...)
	}
	if len(text) == empty {
		return nil
	}
	return append(text, "]}"...)
}

func (in *instance) describeLane(text []byte, lane int) []byte {
	name := in.items[lane].quoted
	if name == nil {
		name = event.AppendString(nil, "not "+strconv.Itoa(lane+1))
	}
	text = event.AppendMember(text, name, []byte("["))
	shown := 0
	for _, stored := range in.from(lane, laterOf(in.cursor, in.firstStart(min(in.clock.Watermark(in.key), in.newest)))) {
		if shown == maxShown {
			break
		}
		shown++
		text = in.restore(stored).AppendJSON(event.AppendComma(text))
	}
	return append(text, ']')
}
