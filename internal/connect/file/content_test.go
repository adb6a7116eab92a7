package file_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/data/source"
)

func TestArchivesThatUnpackWithoutEndAreRefusedAtTheLimit(t *testing.T) {
	const copies = 10_000 // of a MiB
	block := bytes.Repeat([]byte("a"), 1<<20)
	var member bytes.Buffer
	packer := gzip.NewWriter(&member)
	_, writeErr := packer.Write(block)
	encoder, err := zstd.NewWriter(nil)
	if err := errors.Join(err, writeErr, packer.Close()); err != nil {
		t.Fatal(err)
	}
	defer encoder.Close()
	for name, c := range map[string]struct {
		packed []byte
		want   string
	}{
		"f.yaml.gz":   {bytes.Repeat(member.Bytes(), copies), "limited to 64 MiB"},
		"f.json.zst":  {bytes.Repeat(encoder.EncodeAll(block, nil), copies), "limit of 64 MiB"},
		"window.json": {[]byte("\x28\xB5\x2F\xFD\x00\xA0\x01\x00\x00"), "window size"},
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, c.packed, 0o600); err != nil {
			t.Fatal(err)
		}
		r, err := file.NewSource(config.Source{File: path}, file.Options{}).Open(t.Context(), source.Position{})
		if err == nil {
			err = errors.Join(r.Read(t.Context(), &source.Chunk{Size: 1 << 20}), r.Close())
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
