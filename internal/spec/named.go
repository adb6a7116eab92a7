package spec

// WithNamedColumns returns s knowing the names by which its pipeline asks for
// its columns, so that a header may spell them otherwise.
func WithNamedColumns(s Source, names []string) Source {
	s.named = names
	return s
}

// NamedColumns returns what WithNamedColumns was given.
func NamedColumns(s *Source) []string { return s.named }
