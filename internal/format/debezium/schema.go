package debezium

import (
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	"example.com/garnish/internal/data/event"
)

// schema is a Kafka Connect schema as its JSON converter writes it.
type schema struct {
	Name       string   `json:"name"`
	Field      string   `json:"field"`
	Fields     []schema `json:"fields"`
	Items      *schema  `json:"items"`
	Keys       *schema  `json:"keys"`
	Values     *schema  `json:"values"`
	Parameters struct {
		Scale json.RawMessage `json:"scale"`
	} `json:"parameters"`
}

// plan says how to rewrite a value. The nil plan leaves it as it is, so a row
// with no logical types is never copied.
type plan struct {
	convert      converter        // of a logical type
	fields       map[string]*plan // of a struct
	items        *plan            // of an array
	keys, values *plan            // of a map
}

func (s *schema) plan(zoning Zoning) (*plan, error) {
	if s == nil {
		return nil, nil
	}
	if s.Name == DecimalType {
		scale, err := parseScale(s.Parameters.Scale)
		if err != nil {
			return nil, err
		}
		return &plan{convert: func(dst, value []byte) ([]byte, error) { return appendDecimal(dst, value, scale) }}, nil
	}
	if s.Name == VariableDecimalType {
		return &plan{convert: appendVariableDecimal}, nil
	}
	if t := TimeType(s.Name, zoning); t != nil {
		return &plan{convert: counted(t)}, nil
	}
	p := &plan{fields: map[string]*plan{}}
	for _, field := range s.Fields {
		inner, err := field.plan(zoning)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.Field, err)
		}
		if inner != nil {
			p.fields[field.Field] = inner
		}
	}
	var err error
	p.items, err = s.Items.plan(zoning)
	if err != nil {
		return nil, err
	}
	p.keys, err = s.Keys.plan(zoning)
	if err != nil {
		return nil, err
	}
	p.values, err = s.Values.plan(zoning)
	if err != nil {
		return nil, err
	}
	if len(p.fields) == 0 && p.items == nil && p.keys == nil && p.values == nil {
		return nil, nil
	}
	return p, nil
}

func (p *plan) append(dst, value []byte) ([]byte, error) {
	switch {
	case p == nil || event.IsNull(value) || IsPlaceholder(value):
	case p.convert != nil:
		return p.convert(dst, value)
	case value[0] == '{':
		return p.appendObject(dst, value)
	case value[0] == '[':
		return p.appendArray(dst, value)
	}
	return append(dst, value...), nil
}

func (p *plan) appendObject(dst, object []byte) ([]byte, error) {
	var err error
	dst = append(dst, '{')
	for name, value := range event.Members(object) {
		inner := p.values
		if inner == nil {
			inner = p.fields[string(event.Text(name))]
		}
		dst, err = inner.append(event.AppendMember(dst, name, nil), value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", event.Text(name), err)
		}
	}
	return append(dst, '}'), nil
}

// appendArray also takes a map whose keys are not text, which is an array of pairs.
func (p *plan) appendArray(dst, array []byte) ([]byte, error) {
	var err error
	dst = append(dst, '[')
	for element := range event.Elements(array) {
		dst = event.AppendComma(dst)
		if p.items == nil && element[0] == '[' {
			dst, err = p.appendPair(dst, element)
		} else {
			dst, err = p.items.append(dst, element)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

func (p *plan) appendPair(dst, pair []byte) ([]byte, error) {
	var err error
	dst = append(dst, '[')
	inner := p.keys
	for element := range event.Elements(pair) {
		dst, err = inner.append(event.AppendComma(dst), element)
		if err != nil {
			return nil, err
		}
		inner = p.values
	}
	return append(dst, ']'), nil
}

func parseScale(value []byte) (int, error) {
	scale, err := strconv.ParseInt(string(event.Text(value)), 10, 16) // PostgreSQL's greatest is 16383
	if err != nil {
		return 0, fmt.Errorf("a decimal needs a scale from -32768 to 32767, not %.20q", event.Text(value))
	}
	return int(scale), nil
}

const maxSchemaBytes = 4 << 20

// schemaCache holds plans by the text of their schemas. When that text passes
// maxSchemaBytes it starts over.
type schemaCache struct {
	mutex sync.RWMutex
	plans map[string]*plan
	bytes int
}

func (c *schemaCache) get(text []byte, zoning Zoning) (*plan, error) {
	c.mutex.RLock()
	p, ok := c.plans[string(text)]
	c.mutex.RUnlock()
	if ok {
		return p, nil
	}
	var s schema
	err := json.Unmarshal(text, &s)
	if err == nil {
		p, err = s.plan(zoning)
	}
	if err != nil {
		return nil, fmt.Errorf("the message's schema is wrong: %w", err)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.bytes += len(text)
	if c.plans == nil || c.bytes > maxSchemaBytes {
		c.plans = map[string]*plan{}
		c.bytes = len(text)
	}
	c.plans[string(text)] = p
	return p, nil
}
