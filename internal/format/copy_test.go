package format

import (
	"crypto/rand"
	"strings"
	"testing"
)

func TestAnEndlessBinaryFileIsCopiedOnlyToTheLimit(t *testing.T) {
	r := &Reader{format: Parquet}
	defer r.Close()
	if _, err := r.sectionOf(rand.Reader, 1<<10); err == nil || !strings.Contains(err.Error(), "more than the limit") {
		t.Errorf("got %v", err)
	}
}
