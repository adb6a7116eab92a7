package source

// Draining is a Reader of records that cannot be read again. Once the context of
// Open or of a Read has ended, it takes no new record from its source. Read then
// goes on delivering what has been taken, and after that returns context.Canceled.
type Draining interface {
	Reader
	// Drains only marks the type.
	Drains()
}
