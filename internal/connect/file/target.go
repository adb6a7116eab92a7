package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/garnish/internal/base/compressed"
)

// Target is the file of an output. Its methods open it, each with its own answer
// to what the file holds already. A pipe or a device is only ever written to.
type Target struct {
	Path string
	// Array asks for the lines that are written to be the elements of a JSON array.
	// A file that was begun as JSON Lines goes on as that.
	Array bool
}

func (t Target) compression() compressed.Format { return compressed.ByExtension(t.Path) }

// Start is how a run begins, for an output that decides for itself what becomes of its files.
type Start struct {
	// Fresh says that the state does not know the output, and FromStart that the inputs are read from their start.
	Fresh, FromStart bool
	// Durable says that the run has state, and Restored that this has just come from a savepoint.
	Durable, Restored bool
}

// HoldsData reports whether Create would destroy anything.
func (t Target) HoldsData() bool {
	info, err := os.Stat(t.Path)
	if err != nil || !info.Mode().IsRegular() || t.isStream() {
		return false
	}
	stored := t.compression().Stored
	empty := []string{"", stored(""), stored(arrayStart) + stored(arrayEnd)}
	if !slices.ContainsFunc(empty, func(text string) bool { return int64(len(text)) == info.Size() }) {
		return true
	}
	content, err := os.ReadFile(t.Path)
	return err != nil && info.Size() > 0 || !slices.Contains(empty, string(content)) // what cannot be read may be anything
}

// CheckWritable fails if the file, which must exist, is locked or read-only.
func (t Target) CheckWritable() error {
	s, err := openLocked(t.Path, 0, 0)
	if err != nil {
		return err
	}
	return s.Close()
}

// Create writes the file from its start, making it and its folders if need be.
func (t Target) Create() (*Sink, error) {
	if t.isStream() {
		return t.openStream(0)
	}
	s, err := createLocked(t.Path)
	if err != nil {
		return nil, err
	}
	s.compress(t.compression())
	return s.startAt(0, t.Array)
}

// Append writes after all that the file holds.
func (t Target) Append() (*Sink, error) {
	if t.isStream() {
		return t.openStream(0)
	}
	s, err := createLocked(t.Path)
	if err != nil {
		return nil, err
	}
	s.compress(t.compression())
	return s.startAtEnd(0, t.Array)
}

// Surplus says what becomes of the bytes that a file has beyond its mark.
type Surplus int

const (
	// Discard is for bytes that will be written again.
	Discard Surplus = iota
	// SetAside moves them to a new file beside the output.
	SetAside
	// Keep leaves them where they are, and writes after them.
	Keep
)

// Resume goes on from a mark. A file that is not the one that was marked is left
// untouched. If anything was set aside, aside is the file that has it.
func (t Target) Resume(m Mark, surplus Surplus) (s *Sink, aside string, err error) {
	const advice = "put it back, or start afresh with an empty state directory"
	if m.Version > newestMarkVersion {
		return nil, "", fmt.Errorf("%s: its state was saved by a newer version of Garnish; upgrade to go on", t.Path)
	}
	if t.isStream() {
		s, err = t.openStream(m.Length)
		return s, "", err
	}
	s, err = t.reopen(m)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", fmt.Errorf("%s: the output is missing, and %d bytes were committed to it; %s", t.Path, m.Length, advice)
	} else if err != nil {
		return nil, "", err
	}
	if err := s.check(m); err != nil {
		s.Close()
		return nil, "", fmt.Errorf("%s: %w; %s", s.name, err, advice)
	}
	if surplus == Keep && s.packer != nil && !s.isPackedWhole(m.Length, t.isArrayAt(m)) {
		surplus = SetAside // nothing could be read after half a member
	}
	switch surplus {
	case Keep:
		s, err = s.startAtEnd(m.Length, t.isArrayAt(m))
		return s, "", err
	case SetAside:
		aside, err = s.setAside(m, ".uncommitted")
		if err != nil {
			return nil, "", errors.Join(err, s.Close())
		}
	case Discard:
	}
	s, err = s.startAt(m.Length, t.isArrayAt(m))
	return s, aside, err
}

func (t Target) isArrayAt(m Mark) bool { return m.Array || t.Array && m.Length == 0 }

// check goes by content, which survives a move to another disk. Only where
// nothing was committed does it have to go by identity.
func (s *Sink) check(m Mark) error {
	info, err := s.regular.Stat()
	if err != nil {
		return cause(err)
	}
	if info.Size() < m.Length {
		return fmt.Errorf("the output has %d bytes, fewer than the %d that were committed to it", info.Size(), m.Length)
	}
	fingerprint, err := s.fingerprint(m.Length)
	if err != nil {
		return cause(err)
	}
	if m.Length > 0 && fingerprint != m.Fingerprint || m.Length == 0 && info.Size() > 0 && s.marked.Identity != m.Identity {
		return errors.New("the output is another file than the one that was being written")
	}
	return nil
}

// descriptorPath matches the names of files that the process was given open.
// Whoever opened one has decided what becomes of its content.
var descriptorPath = regexp.MustCompile(`^(/dev/std(out|err)|(/dev|/proc/self)/fd/\d+)$`)

func (t Target) isStream() bool { return isPipe(t.Path) || descriptorPath.MatchString(t.Path) }

func (t Target) openStream(length int64) (*Sink, error) {
	f, err := os.OpenFile(t.Path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, writeError(t.Path, err)
	}
	s := newSink(t.Path, f)
	s.closer = f
	s.compress(t.compression())
	s.setLength(length)
	if t.Array {
		s.beginArray()
	}
	return s, nil
}

func createLocked(path string) (*Sink, error) {
	folders := []string{filepath.Dir(path)}
	for last := folders[0]; last != filepath.Dir(last); last = filepath.Dir(last) {
		if _, err := os.Stat(last); err == nil {
			break
		}
		folders = append(folders, filepath.Dir(last))
	}
	if err := os.MkdirAll(folders[0], 0o777); err != nil {
		return nil, writeError(path, err)
	}
	s, err := openLocked(path, os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	s.newFolders = folders
	return s, nil
}

func openLocked(path string, flag int, mode fs.FileMode) (*Sink, error) {
	f, err := os.OpenFile(path, os.O_RDWR|flag, mode)
	if err != nil {
		return nil, writeError(path, err)
	}
	if !tryLock(f) {
		f.Close()
		return nil, fmt.Errorf("%s: another process or output is writing this file; stop it, or name another file", path)
	}
	s := newSink(path, f)
	s.closer, s.regular = f, f
	s.marked.Identity, _ = identify(path)
	return s, nil
}

// startAt cuts the file to a length, and writes on from there. It closes s if it fails.
func (s *Sink) startAt(length int64, array bool) (*Sink, error) {
	err := s.regular.Truncate(length)
	if err == nil {
		_, err = s.regular.Seek(length, io.SeekStart)
	}
	s.setLength(length)
	if err == nil && array {
		err = s.continueArray()
	}
	if err == nil {
		err = s.endForNow()
	}
	if err != nil {
		s.Close()
		return nil, writeError(s.name, err)
	}
	return s, nil
}

func (s *Sink) setLength(length int64) {
	s.length.Store(length)
	if s.packer != nil {
		s.packer.length = length
	}
}

// startAtEnd is startAt for a file that is to lose nothing, and is known to be sound up to a length.
func (s *Sink) startAtEnd(sound int64, array bool) (*Sink, error) {
	first, end, size, err := s.readEnds()
	switch {
	case err != nil:
		s.Close()
		return nil, describe(s.name, err)
	case size == 0, string(end) == s.packed(""):
		return s.startAt(0, array)
	case s.packer != nil:
		return s.startAtPackedEnd(sound, size, array)
	case array && first == '[':
		length, whole := endOfElements(end)
		if !whole {
			s.Close()
			return nil, fmt.Errorf("%s: its array is not closed, so nothing can be added to it; mend it, or move it away", s.name)
		}
		return s.startAt(size-int64(len(end)-length), true)
	}
	s, err = s.startAt(size, false)
	if err == nil && end[len(end)-1] != '\n' {
		s.Queue([]byte{'\n'})
	}
	return s, err
}

func (s *Sink) startAtPackedEnd(sound, size int64, array bool) (*Sink, error) {
	if array && s.isPackedWhole(sound, true) {
		return s.startAt(size-int64(len(s.packed(arrayEnd))), true)
	}
	last, whole := s.lastPacked(sound)
	if array || !whole {
		s.Close()
		return nil, fmt.Errorf("%s: it is cut short, or was compressed in a way that nothing can be added to; move it away", s.name)
	}
	s, err := s.startAt(size, false)
	if err == nil && last != 0 && last != '\n' {
		s.Queue([]byte{'\n'})
	}
	return s, err
}

// isPackedWhole reports whether a compressed file can go on at its end.
func (s *Sink) isPackedWhole(sound int64, array bool) bool {
	_, end, _, err := s.readEnds()
	if err != nil || array && !strings.HasSuffix(string(end), s.packed(arrayEnd)) {
		return false
	}
	_, whole := s.lastPacked(sound)
	return whole
}

// readEnds returns the first byte of the file, and up to its last MiB.
func (s *Sink) readEnds() (first byte, end []byte, size int64, err error) {
	const endBytes = 1 << 20
	size, err = s.regular.Seek(0, io.SeekEnd)
	if err != nil || size == 0 {
		return 0, nil, 0, err
	}
	start := make([]byte, 1)
	end = make([]byte, min(size, endBytes))
	if _, err := s.regular.ReadAt(start, 0); err != nil {
		return 0, nil, 0, err
	}
	_, err = s.regular.ReadAt(end, size-int64(len(end)))
	return start[0], end, size, err
}
