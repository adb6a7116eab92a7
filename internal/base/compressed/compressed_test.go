package compressed

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// zstdFrame holds the text "hi" in a raw block, and claims a window of 2 to the given power.
func zstdFrame(windowLog byte) string {
	return zstdMagic + string([]byte{0, (windowLog - 10) << 3}) + "\x11\x00\x00hi"
}

func TestZstd(t *testing.T) {
	for name, c := range map[string]struct {
		stored, want string
		wantErr      error
	}{
		"largest window":          {stored: zstdFrame(27), want: "hi"},
		"after a skippable frame": {stored: zstdSkipMagic + "\x01\x00\x00\x00x" + zstdFrame(10), want: "hi"},
		"window past the limit":   {stored: zstdFrame(28), wantErr: zstd.ErrWindowSizeExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			content, err := NewReader(bufio.NewReader(strings.NewReader(c.stored)))
			if err != nil {
				t.Fatal(err)
			}
			defer content.Close()
			got, err := io.ReadAll(content)
			if string(got) != c.want || !errors.Is(err, c.wantErr) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestPlainTextIsLeftUnread(t *testing.T) {
	for text, wantCut := range map[string]bool{"": false, "a,b\n": false, "(x)": false, gzipMagic[:1]: true, zstdMagic[:3]: true} {
		r := bufio.NewReader(strings.NewReader(text))
		content, err := NewReader(r)
		isCut := EndsInMagic(r)
		rest, _ := io.ReadAll(r)
		if content != nil || err != nil || isCut != wantCut || string(rest) != text {
			t.Errorf("%q: got %v, %v, cut %t, and %q is left", text, content, err, isCut, rest)
		}
	}
}
