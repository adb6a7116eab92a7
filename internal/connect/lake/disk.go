package lake

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/data/partition"
)

// draftsFolder is on the same file system as the files, so that a rename publishes one.
const draftsFolder = ledgerFolder + ".drafts/"

// maxTries is for a step that others in the same folder can spoil.
const maxTries = 100

// Disk returns the store for a pattern of this machine.
func Disk(pattern *partition.Pattern) Store {
	return disk{root: cmp.Or(pattern.Root, "."), depth: strings.Count(pattern.String(), "/")}
}

type disk struct {
	root  string
	depth int // of the folders that hold files
}

func (d disk) at(path string) string { return filepath.Join(d.root, path) }

func (d disk) probe(context.Context) error { return file.CheckCreatable(d.at(ledgerFolder + ".probe")) }

func (d disk) makeRoot(context.Context) error { return makeFolder(d.root) }

func makeFolder(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return file.WriteError(folder, err)
	}
	return nil
}

func (d disk) create(_ context.Context, of shipmentID, path string) (draftWriter, error) {
	if err := makeFolder(d.at(draftsFolder)); err != nil {
		return nil, err
	}
	name := fmt.Sprintf(".%s-%d-%s.part", of.sender, of.sequence, rand.Text())
	out, err := os.OpenFile(d.at(draftsFolder+name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, file.WriteError(d.at(path), err)
	}
	return &diskDraft{draft: draft{Path: path, ID: name}, shown: d.at(path), file: out, buffer: bufio.NewWriter(out)}, nil
}

func shipmentOfDraft(name string) (id shipmentID, ok bool) {
	parts := strings.Split(strings.TrimPrefix(name, "."), "-")
	if len(parts) != 3 {
		return id, false
	}
	sequence, err := strconv.ParseInt(parts[1], 10, 64)
	return shipmentID{sender: parts[0], sequence: sequence}, err == nil
}

type diskDraft struct {
	draft
	shown  string // in messages
	file   *os.File
	buffer *bufio.Writer
}

func (d *diskDraft) Write(p []byte) (int, error) {
	n, err := d.buffer.Write(p)
	if err != nil {
		return n, file.WriteError(d.shown, err)
	}
	return n, nil
}

func (d *diskDraft) finish() (draft, error) {
	if err := cmp.Or(d.buffer.Flush(), d.file.Sync(), d.file.Close()); err != nil {
		return draft{}, file.WriteError(d.shown, err)
	}
	return d.draft, nil
}

func (d *diskDraft) abort() {
	d.file.Close()
	os.Remove(d.file.Name())
}

func (d disk) secure() error {
	for _, folder := range []string{d.at(draftsFolder), d.at(ledgerFolder), d.root, d.at("..")} {
		if err := ignoreMissing(file.SyncFolder(folder)); err != nil {
			return file.WriteError(folder, err)
		}
	}
	return nil
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// publish tries again if a consumer removes the partition's folder just after it was made.
func (d disk) publish(ctx context.Context, pending draft, _ time.Duration) error {
	from, to := d.at(draftsFolder+pending.ID), d.at(pending.Path)
	if !filepath.IsLocal(pending.Path) || !filepath.IsLocal(pending.ID) {
		return fmt.Errorf("%s is damaged: it names %q, which is outside the output", d.at(ledgerFolder), pending.Path)
	}
	var err error
	for try := 0; try < maxTries && ctx.Err() == nil; try++ {
		if _, err := os.Lstat(from); err != nil {
			return ignoreMissing(err)
		}
		if err := makeFolder(filepath.Dir(to)); err != nil {
			return err
		}
		err = os.Rename(from, to)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return file.WriteError(to, err)
	}
	return ctx.Err()
}

func (d disk) settle(ctx context.Context, published []draft) error {
	folders := map[string]bool{}
	for _, done := range published {
		for folder := path.Dir(done.Path); !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	err := inParallel(ctx, slices.Collect(maps.Keys(folders)), func(_ context.Context, _ int, folder string) error {
		if err := ignoreMissing(file.SyncFolder(d.at(folder))); err != nil {
			return file.WriteError(d.at(folder), err)
		}
		return nil
	})
	return cmp.Or(err, d.secure())
}

func (d disk) discard(ctx context.Context, unwanted draft) error {
	return d.remove(ctx, draftsFolder+unwanted.ID)
}

func (d disk) sweep(ctx context.Context, isDead func(of shipmentID) bool) error {
	paths, err := d.list(ctx, draftsFolder)
	for _, draftPath := range paths {
		if id, ok := shipmentOfDraft(path.Base(draftPath)); ok && isDead(id) {
			err = cmp.Or(err, d.remove(ctx, draftPath))
		}
	}
	unfinished, listErr := d.list(ctx, ledgerFolder+file.DraftPrefix)
	for _, entry := range unfinished {
		err = cmp.Or(err, d.remove(ctx, entry))
	}
	return cmp.Or(err, listErr)
}

func (d disk) read(_ context.Context, path string) ([]byte, error) { return os.ReadFile(d.at(path)) }

// write tries again if another's sweep takes its temporary file.
func (d disk) write(_ context.Context, path string, content []byte, replace bool) (err error) {
	for range maxTries {
		err = file.WriteWhole(d.at(path), replace, func(w io.Writer) error {
			_, err := w.Write(content)
			return err
		})
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

func (d disk) remove(_ context.Context, path string) error {
	if !filepath.IsLocal(path) {
		return fmt.Errorf("%s is damaged: it names %q, which is outside the output", d.at(ledgerFolder), path)
	}
	return ignoreMissing(os.Remove(d.at(path)))
}

func (d disk) list(_ context.Context, prefix string) (paths []string, err error) {
	folder, start := path.Split(prefix)
	entries, err := os.ReadDir(d.at(folder))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), start) {
			paths = append(paths, folder+entry.Name())
		}
	}
	return paths, ignoreMissing(err)
}

func (d disk) walk(_ context.Context, visit func(path string) error) error {
	return fs.WalkDir(os.DirFS(d.root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
			return nil
		case err != nil:
			return err
		case !entry.IsDir():
			return visit(path)
		case path != "." && strings.Count(path, "/") >= d.depth:
			return fs.SkipDir
		}
		return nil
	})
}
