package http

import (
	"bytes"
	"fmt"
	"io"

	"example.com/garnish/internal/base/tempfile"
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

func newTempFile() (*tempfile.File, error) {
	file, err := tempfile.New("garnish-download-")
	if err != nil {
		return nil, fmt.Errorf("cannot keep the reply in the temporary folder: %w", err)
	}
	return file, nil
}
