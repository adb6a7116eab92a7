package http

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// spool holds what has been downloaded.
type spool interface {
	io.WriteCloser
	io.ReaderAt
}

type memory struct{ bytes.Buffer }

func (m *memory) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(m.Bytes()).ReadAt(p, offset)
}

func (*memory) Close() error { return nil }

type tempFile struct {
	*os.File
	named bool
}

// newTempFile removes the file's name at once where the system allows it, so
// that a crash leaves nothing behind.
func newTempFile() (*tempFile, error) {
	file, err := os.CreateTemp("", "garnish-download-")
	if err != nil {
		return nil, fmt.Errorf("cannot keep the reply in the temporary folder: %w", err)
	}
	return &tempFile{File: file, named: os.Remove(file.Name()) != nil}, nil
}

func (f *tempFile) Close() error {
	if f.named {
		defer os.Remove(f.Name())
	}
	return f.File.Close()
}
