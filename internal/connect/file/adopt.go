package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Adopt is Resume for a file that may have had another life since it was
// marked. If the file starts with what was marked the sink goes on from there,
// and otherwise from nothing. Whatever that cuts off is set aside.
func (t Target) Adopt(m Mark) (s *Sink, aside string, err error) {
	if !t.HoldsData() {
		s, err = t.Create()
		return s, "", err
	}
	s, err = t.reopen(m)
	if err != nil {
		return nil, "", err
	}
	if m.Version > newestMarkVersion || s.check(m) != nil {
		m = Mark{}
	}
	aside, err = s.setAside(m, ".before-restore")
	if err != nil {
		return nil, "", errors.Join(err, s.Close())
	}
	s, err = s.startAt(m.Length, t.isArrayAt(m))
	return s, aside, err
}

// setAside copies what the file has beyond a mark to a new file, and returns its
// name, or "" if there is nothing to copy.
func (s *Sink) setAside(m Mark, suffix string) (name string, err error) {
	info, err := s.regular.Stat()
	if err != nil {
		return "", describe(s.name, err)
	}
	surplus := info.Size() - m.Length
	isEmpty := m.Length == 0 && surplus == int64(len(s.packed("")))
	if surplus == 0 || isEmpty || m.Array && surplus <= int64(len(s.packed(arrayEnd))) {
		return "", nil
	}
	var out *os.File
	for try := 1; out == nil; try++ {
		name = s.name + suffix
		if try > 1 {
			name = fmt.Sprintf("%s-%d", name, try)
		}
		out, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return "", writeError(name, err)
		}
	}
	_, err = io.Copy(out, io.NewSectionReader(s.regular, m.Length, surplus))
	err = errors.Join(err, out.Sync(), out.Close(), syncFolder(filepath.Dir(name)))
	if err != nil {
		return "", errors.Join(writeError(name, err), os.Remove(name))
	}
	return name, nil
}
