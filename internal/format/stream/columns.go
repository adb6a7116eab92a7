package stream

import "errors"

// MaxColumns is how many columns a file may have.
const MaxColumns = 100_000

// ErrTooWide says that a row or a schema exceeds MaxColumns.
var ErrTooWide = errors.New("there are more columns than the limit of 100,000")
