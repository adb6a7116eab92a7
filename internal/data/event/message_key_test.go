package event

import "testing"

var keyLooks = []struct{ key, value, fields string }{
	{`"a\u0062"`, `"a\u0062"`, `"a\u0062"`},
	{`"a" and "b"`, `"\"a\" and \"b\""`, `"\"a\" and \"b\""`},
	{`007`, `"007"`, `"007"`},
	{`Struct{id=1}`, `"Struct{id=1}"`, `{"id":1}`},
	{`Struct{a=-5,b=007,c=}`, `"Struct{a=-5,b=007,c=}"`, `{"a":-5,"b":"007","c":""}`},
	{`Struct{name=Smith, J,q=a=b}`, `"Struct{name=Smith, J,q=a=b}"`, `{"name":"Smith, J","q":"a=b"}`},
	{`Struct{a=Struct{b=1,c=2}}`, `"Struct{a=Struct{b=1,c=2}}"`, `"Struct{a=Struct{b=1,c=2}}"`},
	{`Struct{}`, `"Struct{}"`, `"Struct{}"`},
}

func TestKeysAreKnownByTheirLook(t *testing.T) {
	for _, c := range keyLooks {
		m, arena := Message{Key: []byte(c.key)}, new(Arena)
		if value, fields := m.KeyValue(arena), m.KeyFields(arena); string(value) != c.value || string(fields) != c.fields {
			t.Errorf("%s is %s with the fields %s, want %s with %s", c.key, value, fields, c.value, c.fields)
		}
	}
}

func FuzzAnyKeyIsValidJSON(f *testing.F) {
	for _, c := range keyLooks {
		f.Add([]byte(c.key))
	}
	f.Fuzz(func(t *testing.T, key []byte) {
		m := Message{Key: append([]byte{}, key...)}
		if fields := m.KeyFields(new(Arena)); Validate(fields) != nil {
			t.Errorf("%q is %q", key, fields)
		}
	})
}
