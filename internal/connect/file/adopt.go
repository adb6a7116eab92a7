package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Adopt returns a sink for a file that may have had another life since it was
// marked. If the file starts with what was marked the sink goes on from there,
// and otherwise from nothing. Whatever that cuts off is first copied to a new
// file, whose name is returned.
func Adopt(path string, m Mark) (s *Sink, aside string, err error) {
	info, err := os.Stat(path)
	if err != nil || isPipe(path) || info.Size() == 0 {
		s, err = Create(path)
		return s, "", err
	}
	if s, err = openLocked(path, 0); err != nil {
		return nil, "", err
	}
	if m.Version > sinkMarkVersion || s.check(m) != nil {
		m.Length = 0
	}
	if info.Size() > m.Length {
		if aside, err = setAside(path, io.NewSectionReader(s.regular, m.Length, info.Size()-m.Length), info.Mode().Perm()); err != nil {
			return nil, "", errors.Join(err, s.Close())
		}
	}
	s, err = s.cutTo(m.Length)
	return s, aside, err
}

func setAside(path string, content io.Reader, mode fs.FileMode) (name string, err error) {
	var out *os.File
	for try := 1; out == nil; try++ {
		if name = path + ".before-restore"; try > 1 {
			name = fmt.Sprintf("%s-%d", name, try)
		}
		if out, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", writeError(name, err)
		}
	}
	_, err = io.Copy(out, content)
	if err = errors.Join(err, out.Sync(), out.Close(), syncFolder(filepath.Dir(name))); err != nil {
		return "", errors.Join(writeError(name, err), os.Remove(name))
	}
	return name, nil
}
