package connector

import "context"

// Fetcher is a table that is asked for one key at a time, as the table's on_demand
// setting says: answers are cached, and requests are bounded in number and in time.
// It must be safe for concurrent use.
type Fetcher interface {
	// Fetch returns a key's rows, each a JSON object. The key is the text of each of
	// its parts, in the order of the table's key setting. No rows and no error means
	// that the key is unknown. A row whose key columns hold another key is left out.
	Fetch(ctx context.Context, key []string) (rows [][]byte, err error)
}

// KeyError is a Fetcher's refusal of one key, which says nothing about the others.
// It fails the events that have the key, and they can go to the on_error output.
type KeyError struct{ Err error }

func (e *KeyError) Error() string {
	if e.Err == nil {
		return "the key was refused"
	}
	return e.Err.Error()
}

func (e *KeyError) Unwrap() error { return e.Err }
