//go:build services

package s3

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/testkit/awstest"
)

// folder is an empty one on the server.
type folder struct {
	*Client
	t    *testing.T
	root string
}

func newFolder(t *testing.T) folder {
	client, err := New(config.S3{Endpoint: awstest.S3(t)})
	if err != nil {
		t.Fatal(err)
	}
	return folder{Client: client, t: t, root: awstest.Folder(t)}
}

func (f folder) at(name string) s3url.URL {
	at, err := s3url.Parse(f.root + "/x")
	if err != nil {
		f.t.Fatal(err)
	}
	at.Key = at.Key[:len(at.Key)-1] + name
	return at
}

func (f folder) put(name string, replace bool, content []byte) error {
	return f.WriteWhole(f.t.Context(), f.at(name), replace, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

func (f folder) get(name string) ([]byte, error) {
	object, err := f.Head(f.t.Context(), f.at(name))
	if err != nil {
		return nil, err
	}
	r := f.Open(f.t.Context(), object)
	defer r.Close()
	return io.ReadAll(r)
}

func TestObjectsAreWrittenWholeAndOnce(t *testing.T) {
	f := newFolder(t)
	for _, size := range []int{0, 10, PartBytes + 1} {
		name := fmt.Sprint(size)
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		if err := f.put(name, false, content); err != nil {
			t.Fatal(err)
		}
		if err := f.put(name, false, make([]byte, size)); !errors.Is(err, fs.ErrExist) {
			t.Errorf("%d bytes over an object: %v", size, err)
		}
		if got, err := f.get(name); err != nil || !bytes.Equal(got, content) {
			t.Errorf("wrote %d bytes, and read %d: %v", size, len(got), err)
		}
		if err := f.Delete(t.Context(), f.at(name)); err != nil {
			t.Error(err)
		}
		if _, err := f.get(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("after a delete: %v", err)
		}
	}
}

func TestUnfinishedUploadIsUnseenAndCanBeAborted(t *testing.T) {
	f := newFolder(t)
	upload := f.Create(t.Context(), f.at("a b"), true)
	if _, err := upload.Write(make([]byte, PartBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := f.get("a b"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before the commit: %v", err)
	}
	if err := f.AbortUploads(t.Context(), f.at(""), func(key string) bool { return key == f.at("a b").Key }); err != nil {
		t.Fatal(err)
	}
	err := upload.Commit()
	if _, ok := errors.AsType[*connector.OutageError](err); !ok {
		t.Errorf("the commit of an aborted upload: %v", err)
	}
}

func TestOddKeysAreListedAndRead(t *testing.T) {
	f := newFolder(t)
	names := []string{"a b", "a+b", "a%20b", "100%", "é/日本", "q?x=1&y#z", "<&>'\"", "tab\there", "[a]*", "dt=1:2"}
	for _, name := range names {
		if err := f.put(name, true, []byte(name)); err != nil {
			t.Fatal(err)
		}
	}
	var read []string
	for object, err := range f.List(t.Context(), f.at("")) {
		if err != nil {
			t.Fatal(err)
		}
		content, err := io.ReadAll(f.Open(t.Context(), object))
		if err != nil || object.URL != f.at(string(content)) {
			t.Errorf("%s holds %q: %v", object, content, err)
		}
		read = append(read, string(content))
	}
	slices.Sort(names)
	slices.Sort(read)
	if !slices.Equal(read, names) {
		t.Errorf("read %q", read)
	}
}

func TestReaderNeverMixesVersions(t *testing.T) {
	f := newFolder(t)
	if err := f.put("a", true, []byte("first")); err != nil {
		t.Fatal(err)
	}
	object, err := f.Head(t.Context(), f.at("a"))
	if err != nil {
		t.Fatal(err)
	}
	if err := f.put("a", true, []byte("other")); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(f.Open(t.Context(), object)); !errors.Is(err, ErrChanged) {
		t.Errorf("read %q: %v", got, err)
	}
}

func TestProbeFindsAWrongSetUp(t *testing.T) {
	if err := newFolder(t).Probe(t.Context(), s3url.URL{Bucket: "garnish"}); err != nil {
		t.Error(err)
	}
	missing := newFolder(t).Probe(t.Context(), s3url.URL{Bucket: "no-such-bucket"})
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	refused := newFolder(t).Probe(t.Context(), s3url.URL{Bucket: "garnish"})
	for _, err := range []error{missing, refused} {
		if _, passing := errors.AsType[*connector.OutageError](err); passing || err == nil {
			t.Errorf("got %v, want a final error", err)
		}
	}
}
