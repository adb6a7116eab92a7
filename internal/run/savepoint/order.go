package savepoint

// Order asks for a run to start from a savepoint.
type Order struct {
	Path string
	// File is nil if there is nothing at Path, which is in order once it has acted.
	File *File
	// Admit returns why the order cannot act on state that is empty or not, if it cannot.
	Admit func(empty bool) error
	// Announce tells the user that it acts.
	Announce func()
}

// Receipt is kept with state that was restored, so that the order acts once.
type Receipt struct {
	ID   string `json:"id"`
	Path string `json:"path"`
}

// Receipt returns that of an order that has been admitted.
func (o *Order) Receipt() Receipt { return Receipt{ID: o.File.ID, Path: o.Path} }

// Repeats reports whether the order is the one that a receipt is for.
func (o *Order) Repeats(r Receipt) bool {
	if o.File == nil {
		return o.Path == r.Path
	}
	return o.File.ID == r.ID
}
