package config

import "reflect"

// RuleSchema returns the JSON Schema of a file of rules, for editors. It allows other
// columns, since remarks and the table's own settings may name any.
func RuleSchema() []byte {
	described := func(s *schema, description string) *schema {
		s.Description = description
		return s
	}
	text := func(description string) *schema { return described(textSchema(nil), description) }
	computes := reflect.TypeFor[[]Compute]()
	rule := &schema{Type: "object", Properties: map[string]*schema{
		"id":          text("Names the rule. Default: the table's key."),
		"when":        text("The condition on which the rule fires. Without one, it fires for every event."),
		"key":         described(oneOrList(textSchema(nil)), "The field or fields that group events for compute."),
		"compute":     described(anyOf(mapOf(reference(computes)), &schema{Type: "string"}), "The rule's own aggregates, by the names that when and set read."),
		"set":         described(anyOf(mapOf(&schema{}), &schema{Type: "string"}), "A map of fields to expressions. Text needs its own quotes."),
		"route":       text("The output that the event leaves by."),
		"drop":        text("true drops the event."),
		"priority":    described(&schema{Type: "number"}, "Higher comes first, and then the lower id. Default: 0."),
		"enabled":     text("false turns the rule off."),
		"valid_from":  text("The first event time to which the rule applies."),
		"valid_until": text("The first event time to which it no longer applies."),
	}}
	return encodeSchema(&schema{Description: "Garnish rules.", Type: "array", Items: rule}, objectTypes(computes.Elem(), nil))
}
