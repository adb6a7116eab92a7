package config

// WithNamedColumns returns s knowing the names by which its pipeline asks for
// its columns, so that a header may spell them otherwise.
func WithNamedColumns(s Source, names []string) Source {
	editSource(&s).named = names
	return s
}

// NamedColumns returns what WithNamedColumns was given.
func NamedColumns(s *Source) []string { return ofSource(s).named }

// WithKeyColumns returns s knowing which of its columns its pipeline uses as keys,
// so that a cell there which only looks like a number can stay as it is written.
func WithKeyColumns(s Source, names []string) Source {
	editSource(&s).keys = names
	return s
}

// KeyColumns returns what WithKeyColumns was given.
func KeyColumns(s *Source) []string { return ofSource(s).keys }
