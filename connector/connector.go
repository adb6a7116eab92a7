// Package connector is what a program implements to give Garnish a source of
// events or rows, an output, a table that is asked by key, or a function for
// expressions. It imports nothing but the standard library.
package connector
