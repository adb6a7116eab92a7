package registry

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/format/protobuf"
)

// Encoder turns events into framed records of one schema. It is safe for
// concurrent use.
type Encoder struct {
	frame  []byte
	schema serializer
	name   string
}

type serializer interface {
	AppendBinary(dst, value []byte) ([]byte, error)
}

var schemaTypes = map[string]sr.SchemaType{"avro": sr.TypeAvro, "protobuf": sr.TypeProtobuf, "json": sr.TypeJSON, "jsonl": sr.TypeJSON}

// NewEncoder registers the output's schema file under its subject or, if it has
// no file, takes the subject's latest version. It waits out an outage.
func NewEncoder(ctx context.Context, cfg *config.Registry, out config.Output, policy wait.Policy, log *slog.Logger) (*Encoder, error) {
	return newEncoder(ctx, cfg, out, policy, log, true)
}

// NewTrialEncoder registers nothing, so its records only show that events fit.
func NewTrialEncoder(ctx context.Context, cfg *config.Registry, out config.Output, policy wait.Policy, log *slog.Logger) (*Encoder, error) {
	return newEncoder(ctx, cfg, out, policy, log, false)
}

func newEncoder(ctx context.Context, cfg *config.Registry, out config.Output, policy wait.Policy, log *slog.Logger, register bool) (*Encoder, error) {
	c, err := newClient(cfg, policy, log)
	if err != nil {
		return nil, err
	}
	subject := cmp.Or(out.Subject, out.Topic+"-value")
	if out.Schema == "" {
		e, err := c.latest(ctx, subject, out.Format)
		if err != nil {
			return nil, fmt.Errorf("subject %s: %w", subject, err)
		}
		return e, nil
	}
	files := schemaFiles{kind: schemaTypes[out.Format]}
	root := document{"the output's schema", out.Schema}
	if !config.IsSchemaText(out.Schema) {
		files.folder = filepath.Dir(out.Schema)
		root, err = files.read(filepath.Base(out.Schema), nil)
		if err != nil {
			return nil, err
		}
	}
	schema, err := compile(files.kind, root.text, files.imported)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", root.name, err)
	}
	var id int
	if register {
		id, err = files.register(ctx, c, subject, root)
		if err != nil {
			return nil, fmt.Errorf("%s could not be registered under the subject %s: %w", root.name, subject, err)
		}
	}
	return &Encoder{frame: newFrame(files.kind, id), schema: schema, name: root.name}, nil
}

func (c *client) latest(ctx context.Context, subject, format string) (*Encoder, error) {
	var found sr.SubjectSchema
	err := c.do(ctx, func() (err error) {
		found, err = c.api().SchemaByVersion(ctx, subject, -1)
		return err
	})
	if err != nil {
		return nil, err
	}
	// JSON Lines is the format of an output that names none.
	if want, ok := schemaTypes[format]; ok && format != "jsonl" && want != found.Type {
		return nil, fmt.Errorf("its schema is of type %s, and the output's format is %s", found.Type, format)
	}
	references, _, err := c.references(ctx, found.Schema)
	if err != nil {
		return nil, err
	}
	schema, err := compile(found.Type, found.Schema.Schema, references)
	return &Encoder{frame: newFrame(found.Type, found.ID), schema: schema, name: fmt.Sprintf("version %d of %s", found.Version, subject)}, err
}

func compile(kind sr.SchemaType, text string, references []document) (serializer, error) {
	switch kind {
	case sr.TypeProtobuf:
		return compileProtobuf(text, references)
	case sr.TypeJSON:
		return compileJSON(text, references)
	}
	return compileAvro(text, references)
}

func newFrame(kind sr.SchemaType, id int) []byte {
	frame := binary.BigEndian.AppendUint32([]byte{idMarker}, uint32(id))
	if kind == sr.TypeProtobuf {
		frame = append(frame, 0) // the first message
	}
	return frame
}

// Append appends the record for an event's valid JSON. An error is that event's own.
func (e *Encoder) Append(dst, json []byte) ([]byte, error) {
	dst, err := e.schema.AppendBinary(append(dst, e.frame...), json)
	if err != nil {
		return nil, fmt.Errorf("the event does not fit %s: %w", e.name, err)
	}
	return dst, nil
}

// schemaFiles is a schema file and the .proto files beside it that it imports.
type schemaFiles struct {
	kind     sr.SchemaType
	folder   string
	imported []document // each after those that it imports
	imports  map[string][]string
}

// read takes the names of the files that led to this one.
func (f *schemaFiles) read(name string, importers []string) (document, error) {
	path := filepath.Join(f.folder, name)
	text, err := os.ReadFile(path)
	if err != nil || f.kind != sr.TypeProtobuf {
		return document{name, string(text)}, err
	}
	imports, err := protobuf.Imports(string(text))
	if err != nil {
		return document{}, fmt.Errorf("%s: %w", path, err)
	}
	if f.imports == nil {
		f.imports = map[string][]string{}
	}
	f.imports[name], importers = imports, append(importers, name)
	for _, next := range imports {
		if !filepath.IsLocal(next) || slices.Contains(importers, next) {
			return document{}, fmt.Errorf("%s: the import %q must lie below the schema's folder, and not lead back here", path, next)
		}
		if _, done := f.imports[next]; done {
			continue
		}
		imported, err := f.read(next, importers)
		if err != nil {
			return document{}, err
		}
		f.imported = append(f.imported, imported)
	}
	return document{name, string(text)}, nil
}

// register puts each import under its own name, as Confluent's serializer does.
func (f *schemaFiles) register(ctx context.Context, c *client, subject string, root document) (id int, err error) {
	versions := map[string]int{}
	put := func(subject string, file document) (found sr.SubjectSchema, err error) {
		schema := sr.Schema{Schema: file.text, Type: f.kind}
		for _, name := range f.imports[file.name] {
			schema.References = append(schema.References, sr.SchemaReference{Name: name, Subject: name, Version: versions[name]})
		}
		lookUp := func() (err error) {
			found, err = c.api().LookupSchema(ctx, subject, schema)
			return err
		}
		// Looking first lets a login that may only read use a schema that is there.
		if err := c.do(ctx, lookUp); !isRefusal(err) {
			return found, err
		}
		err = c.do(ctx, func() (err error) {
			found.ID, err = c.api().RegisterSchema(ctx, subject, schema, -1, -1)
			return err
		})
		if err == nil && file != root {
			err = c.do(ctx, lookUp)
		}
		return found, err
	}
	for _, file := range f.imported {
		found, err := put(file.name, file)
		if err != nil {
			return 0, fmt.Errorf("its import %s: %w", file.name, err)
		}
		versions[file.name] = found.Version
	}
	found, err := put(subject, root)
	return found.ID, err
}
