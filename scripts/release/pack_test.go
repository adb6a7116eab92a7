package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"testing"
	"time"
)

func TestAZipHasItsFilesUnderOneFolderAtTheCommitsTime(t *testing.T) {
	made := time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)
	packed, err := packZip("top", made, []entry{{"garnish.exe", []byte("MZ"), true}, {"docs/a.md", []byte("# A"), false}})
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		t.Fatal(err)
	}
	if text, err := fs.ReadFile(archive, "top/docs/a.md"); string(text) != "# A" {
		t.Errorf("got %q, %v", text, err)
	}
	if binary := archive.File[0]; binary.Mode() != 0o755 || !binary.Modified.Equal(made) {
		t.Errorf("the binary has mode %v and time %v", binary.Mode(), binary.Modified)
	}
}
