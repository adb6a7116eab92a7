package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/connect/s3"
)

// openObject takes the s3 settings of the pipeline, if the command has one.
func (f *archiveFlags) openObject(url string) (*s3.Client, s3url.URL, error) {
	at, err := s3url.Parse(url)
	if err != nil {
		return nil, at, err
	}
	client, err := s3.New(f.s3)
	return client, at, failed(err)
}

// writeObject is writeTo for S3.
func (f *archiveFlags) writeObject(ctx context.Context, url string, replace bool, write func(io.Writer) error) error {
	client, at, err := f.openObject(url)
	if err != nil {
		return err
	}
	if !replace {
		_, err := client.Head(ctx, at) // not every provider refuses the write, and none before its end
		if err == nil {
			return errExists(url)
		}
	}
	err = client.WriteWhole(ctx, at, replace, write)
	if errors.Is(err, fs.ErrExist) {
		return errExists(url)
	}
	return archiveError(err)
}

// openPath opens a file, or an object in S3.
func (f *archiveFlags) openPath(ctx context.Context, path string) (content io.ReadCloser, size int64, err error) {
	if !s3url.Is(path) {
		return openFile(path)
	}
	client, at, err := f.openObject(path)
	if err != nil {
		return nil, 0, err
	}
	object, err := client.Head(ctx, at)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	if err != nil {
		return nil, 0, failed(err)
	}
	return client.Open(ctx, object), object.Size, nil
}

func openFile(path string) (content io.ReadCloser, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}
