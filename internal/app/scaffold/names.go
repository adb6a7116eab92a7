package scaffold

import (
	"regexp"
	"slices"
	"strings"
)

// How much a field's name says that it is a table's key.
const (
	keyLike     = 0.3 // support_rep_id
	similarName = 0.7 // billing_country for country, or old_customer for customers.id
	sameName    = 1.0 // sku for sku, or buyer_customer_id for customers.id
)

var (
	vagueNames = []string{"id", "key", "code", "name", "no", "number"}
	keySuffix  = regexp.MustCompile(`(id|key|code|ref|no|number|by)$`)
)

func likeness(field *column, table *sample, key *column) float64 {
	const shortest = 3
	name := squash(field.path)
	keyName := squash(leaf(key.path))
	thing := strings.TrimSuffix(squash(table.name), "s")
	stem, ok := strings.CutSuffix(thing, "ie")
	if ok && strings.Contains(name, stem+"y") {
		thing = stem + "y"
	}
	telling := keyName != "" && !slices.Contains(vagueNames, keyName)
	switch {
	case telling && squash(leaf(field.path)) == keyName, name == thing, strings.HasSuffix(name, thing+keyName):
		return sameName
	case telling && len(keyName) >= shortest && strings.HasSuffix(name, keyName),
		len(thing) >= shortest && strings.HasSuffix(keySuffix.ReplaceAllString(name, ""), thing):
		return similarName
	case keySuffix.MatchString(name):
		return keyLike
	}
	return 0
}

func squash(name string) string {
	return strings.ToLower(strings.ReplaceAll(plainName(name), "_", ""))
}

func leaf(path string) string { return path[strings.LastIndex(path, ".")+1:] }
