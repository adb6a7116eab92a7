package avro

import (
	"encoding/json"
	"math"
	"strconv"
)

// This file takes out of a schema what Java passes over and our library refuses:
// logical types that are not valid, which the specification says to ignore, and
// defaults, which a reader of the writer's own schema never needs.

type attributes map[string]json.RawMessage

// tidy returns a type's JSON without those. What it cannot parse it leaves for the library to refuse.
func tidy(text json.RawMessage, keepDefaults bool) json.RawMessage {
	var list []json.RawMessage
	if json.Unmarshal(text, &list) == nil && list != nil {
		for i := range list {
			list[i] = tidy(list[i], keepDefaults)
		}
		text, _ = json.Marshal(list) // it was JSON
		return text
	}
	var a attributes
	if json.Unmarshal(text, &a) != nil || a == nil {
		return text
	}
	for _, name := range []string{"type", "fields", "items", "values"} {
		if a[name] != nil {
			a[name] = tidy(a[name], keepDefaults)
		}
	}
	if !keepDefaults {
		delete(a, "default")
	}
	if !a.logicalTypeIsValid() {
		delete(a, "logicalType")
		delete(a, "precision")
		delete(a, "scale")
	}
	text, _ = json.Marshal(a) // it was JSON
	return text
}

func (a attributes) logicalTypeIsValid() bool {
	logicalType := a.text("logicalType")
	kind := a.text("type")
	switch logicalType {
	case "decimal":
		precision := a.number("precision")
		scale := a.number("scale")
		fits := kind == "bytes" || kind == "fixed" && float64(precision) <= float64(8*a.number("size")-1)*math.Log10(2)
		return fits && precision > 0 && 0 <= scale && scale <= precision
	case "big-decimal":
		return kind == "bytes"
	case "uuid":
		return kind == "string" || kind == "fixed" && a.number("size") == 16
	case "date", "time-millis":
		return kind == "int"
	}
	return times[logicalType] != nil && kind == "long"
}

// text returns "" for anything but a string.
func (a attributes) text(name string) (text string) {
	_ = json.Unmarshal(a[name], &text)
	return text
}

// number returns 0 if the attribute is absent, and -1 if it is no integer.
func (a attributes) number(name string) int {
	if a[name] == nil {
		return 0
	}
	n, err := strconv.Atoi(string(a[name]))
	if err != nil {
		return -1
	}
	return n
}
