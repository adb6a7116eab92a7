package mmdb

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

// maxUnpackedBytes is as far as the format's pointers reach.
const maxUnpackedBytes = 4 << 30

func contentOf(path string, data []byte) (_ []byte, err error) {
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		data, err = unpack(data, maxUnpackedBytes)
		if err != nil {
			return nil, fmt.Errorf("%s: cannot be unpacked (%w); download it again", path, err)
		}
	}
	const tarMagicOffset = 257
	if bytes.HasPrefix(data[min(len(data), tarMagicOffset):], []byte("ustar")) {
		return nil, fmt.Errorf("%s: this is a tar archive; extract the .mmdb file from it", path)
	}
	return data, nil
}

// unpack measures first, so that it never holds more than the result.
func unpack(packed []byte, maxBytes int64) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(io.Discard, io.LimitReader(reader, maxBytes))
	if err != nil {
		return nil, err
	}
	if size == maxBytes {
		return nil, fmt.Errorf("it holds %d GiB or more", maxBytes>>30)
	}
	if err := reader.Reset(bytes.NewReader(packed)); err != nil {
		return nil, err
	}
	data := make([]byte, size)
	_, err = io.ReadFull(reader, data)
	return data, err
}
