// Package tempfile makes temporary files that do not outlive their use.
package tempfile

import "os"

// File is a file in the temporary folder that is gone once it is closed.
type File struct {
	*os.File
	named bool // the system would not remove it while it is open
}

// New takes a pattern as os.CreateTemp does. It removes the file's name at once
// where the system allows it, so that not even a crash leaves it behind.
func New(pattern string) (*File, error) {
	file, err := os.CreateTemp("", pattern)
	if err != nil {
		return nil, err
	}
	return &File{File: file, named: os.Remove(file.Name()) != nil}, nil
}

// Close closes and removes the file.
func (f *File) Close() error {
	if f.named {
		defer os.Remove(f.Name())
	}
	return f.File.Close()
}
