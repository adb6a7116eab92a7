package catalog

import "example.com/garnish/internal/table"

// Compile has a table keep something compiled of its rows, and returns the way
// to get it from one of that table's views. T is what the compiler returns.
func Compile[T table.Compiled](use *TableUse, compiler table.Compiler) func(table.View) T {
	number := len(use.Compilers)
	use.Compilers = append(use.Compilers, compiler)
	return func(view table.View) T { return table.CompiledOf(view)[number].(T) }
}
