package record_test

import (
	"testing"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/record"
)

func TestKeysAndValuesLeadToEachOther(t *testing.T) {
	for _, c := range []struct {
		format     record.Format
		key, value string
	}{
		{record.Long, "\xff\xff\xff\xff\xff\xff\xff\xfe", "-2"},
		{record.Int, "\x80\x00\x00\x00", "-2147483648"},
		{record.Bytes, "abc", `"YWJj"`},
		{record.Text, `"a"`, `"\"a\""`},
		{record.JSON, `[1,"a"]`, `[1,"a"]`},
	} {
		if value, err := c.format.Decode([]byte(c.key), new(event.Arena)); string(value) != c.value {
			t.Errorf("%s: %q is read as %s, %v", c.format, c.key, value, err)
		}
		if key, err := c.format.Append(nil, []byte(c.value)); string(key) != c.key {
			t.Errorf("%s: %s is written as %q, %v", c.format, c.value, key, err)
		}
	}
}

func TestWhatDoesNotFitAFormatIsAnError(t *testing.T) {
	for format, key := range map[record.Format]string{record.Long: "1234", record.Int: "", record.Text: "\xff", record.JSON: "abc"} {
		if value, err := format.Decode([]byte(key), new(event.Arena)); err == nil {
			t.Errorf("%s: %q is read as %s", format, key, value)
		}
	}
	for value, format := range map[string]record.Format{
		"2147483648": record.Int, "1.5": record.Long, `{"id":1}`: record.Long, "1234": record.Bytes, `"a b"`: record.Bytes,
	} {
		if key, err := format.Append(nil, []byte(value)); err == nil {
			t.Errorf("%s: %s is written as %q", format, value, key)
		}
	}
}
