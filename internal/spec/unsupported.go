package spec

import (
	"reflect"
	"slices"
	"strings"
)

// unsupported holds, by the type that they would belong to, the settings
// ("name") and values ("name: value") that are reserved but not built.
var unsupported = map[reflect.Type][]string{
	reflect.TypeFor[Join](): {"match: words"},
}

const notSupported = "%s is not supported by this version"

func isUnsupported(owner reflect.Type, name string, value ...string) bool {
	return slices.Contains(unsupported[owner], strings.Join(append([]string{name}, value...), ": "))
}
