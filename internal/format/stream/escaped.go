package stream

import "fmt"

var errEscapedTooLong = fmt.Errorf("%w once its control characters are spelt as JSON; is the file damaged?", ErrTooLong)

// CheckEscaped refuses a record of text that would be past the limit as JSON,
// as the run of zeros is that a crash may leave in a log.
func CheckEscaped(record []byte) error {
	const escapeBytes = len(`\u0000`)
	size := len(record)
	if size <= MaxRecordBytes/escapeBytes {
		return nil
	}
	for _, c := range record {
		if c < ' ' && c != '\n' && c != '\r' && c != '\t' {
			size += escapeBytes - 1
		}
	}
	if size > MaxRecordBytes {
		return errEscapedTooLong
	}
	return nil
}
