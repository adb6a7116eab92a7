package file

import (
	"errors"
	"io"
	"os"
	"testing"
)

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Fatalf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestSinkResumesOnlyItsOwnFile(t *testing.T) {
	t.Chdir(t.TempDir())
	s, err := Target{Path: "new/out"}.Create()
	must(t, err)
	_, err = io.WriteString(s, "kept\n")
	mark, markErr := s.Mark()
	must(t, errors.Join(err, markErr, s.Sync()))
	_, err = Target{Path: "new/out"}.Create()
	wantError(t, err, "another process")
	wantContent(t, "new/out", "kept\n")
	must(t, s.Close())

	write(t, "copy", "kept\nuncommitted")
	s, _, err = Target{Path: "copy"}.Resume(mark, Discard)
	must(t, err)
	_, err = io.WriteString(s, "more\n")
	must(t, errors.Join(err, s.Close()))
	wantContent(t, "copy", "kept\nmore\n")

	for text, want := range map[string]string{"kep": "fewer than the 5", "other\n": "another file"} {
		write(t, "new/out", text)
		_, _, err = Target{Path: "new/out"}.Resume(mark, Discard)
		wantError(t, err, want)
		wantContent(t, "new/out", text)
	}
	_, _, err = Target{Path: "missing"}.Resume(mark, Discard)
	wantError(t, err, "is missing")
	_, _, err = Target{Path: "copy"}.Resume(Mark{Version: newestMarkVersion + 1}, Discard)
	wantError(t, err, "newer version")
}

func TestF25AFullDiskCommitsNothing(t *testing.T) {
	if !isPipe("/dev/full") {
		t.Skip("this system has no /dev/full")
	}
	s, err := Target{Path: "/dev/full"}.Create()
	must(t, err)
	defer s.Close()
	_, err = io.WriteString(s, "x")
	wantError(t, err, "the disk is full")
	_, err = s.Mark()
	wantError(t, err, "the disk is full")
}

func TestMarkCoversWhatIsQueued(t *testing.T) {
	t.Chdir(t.TempDir())
	s, err := Target{Path: "out"}.Create()
	must(t, err)
	defer s.Close()
	var want []byte
	for i := range 3 * maxQueued {
		s.Queue([]byte{byte(i)})
		want = append(want, byte(i))
	}
	mark, err := s.Mark()
	must(t, err)
	wantContent(t, "out", string(want))
	if mark.Length != int64(len(want)) {
		t.Errorf("the mark is at %d of %d bytes", mark.Length, len(want))
	}
}

func TestSmallWritesAddUpToASettle(t *testing.T) {
	t.Chdir(t.TempDir())
	s, err := Target{Path: "out"}.Create()
	must(t, err)
	defer s.Close()
	for _, want := range []int64{0, 0, 3 * settleBytes / 2} {
		_, err := s.Write(make([]byte, settleBytes/2))
		must(t, err)
		s.Settle()
		if s.settled.Load() != want {
			t.Errorf("of %d bytes, %d are settled, want %d", s.Len(), s.settled.Load(), want)
		}
	}
}
