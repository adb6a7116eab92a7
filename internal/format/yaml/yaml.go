// Package yaml reads a list of maps, or documents that each hold a map or such
// a list. Keys keep their order and numbers their digits.
package yaml

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"go.yaml.in/yaml/v4"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/stream"
)

// Cutter delivers the records of a text that it holds whole, because an alias
// may refer to anything before it. Its offsets count records.
type Cutter struct {
	origin    string
	sum       uint32
	keys      []string
	documents *yaml.Decoder
	queue     []*yaml.Node // what is left of the present document
	converter converter
	at        source.Position
	err       error // what ended the documents
}

// New reads all of in. The keys are the columns that are used as such.
func New(in *stream.Input, keys []string) (*Cutter, error) {
	text, err := in.Peek(stream.MaxRecordBytes + 1)
	if err == nil {
		return nil, fmt.Errorf("%s: YAML is limited to 64 MiB; use JSON Lines or CSV for more", in.Origin)
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := checkSize(text, in.EOL); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Origin, err)
	}
	r := &Cutter{
		origin:    in.Origin,
		sum:       crc32.ChecksumIEEE(text),
		keys:      keys,
		documents: yaml.NewDecoder(bytes.NewReader(text)),
		converter: newConverter(text, in.EOL),
		at:        source.Position{Origin: in.Origin},
	}
	for i, line := range r.converter.lines {
		if err := stream.CheckUTF8(line); err != nil {
			return nil, in.Errorf(int64(i+1), "%w", err)
		}
	}
	return r, nil
}

// Sum returns the checksum of the text.
func (r *Cutter) Sum() uint32 { return r.sum }

// Resume passes over the records before a position that was taken in a text
// with the given checksum.
func (r *Cutter) Resume(to source.Position, sum uint32) error {
	if sum != r.sum {
		return stream.ErrChanged
	}
	for ; r.at.Offset < to.Offset; r.at.Offset++ {
		if r.next() == nil {
			return stream.ErrChanged
		}
	}
	r.at.Line = to.Line
	return nil
}

// Cut implements stream.Cutter.
func (r *Cutter) Cut(c *source.Chunk) error {
	c.Start = r.at
	for size := 0; size < max(c.Size, 1); {
		node := r.next()
		if node == nil {
			break
		}
		record := source.Record{Line: int64(node.Line), EndLine: int64(lastLine(node)), End: r.at.Offset + 1}
		text, err := r.converter.appendRecord(c.Arena.Tail(), node)
		if errors.Is(err, errExpansion) {
			r.queue, r.err = nil, fmt.Errorf("%s:%d: %w", r.origin, node.Line, err)
			break
		}
		record.Err = err
		if err == nil {
			record.JSON = c.Arena.Keep(text)
		}
		record.Raw = r.spelling(node, record.JSON)
		c.Records = append(c.Records, record)
		r.at.Offset, r.at.Line = record.End, record.EndLine
		size += 1 + len(record.JSON)
	}
	if len(c.Records) == 0 {
		return r.err
	}
	return nil
}

// spelling returns the lines of a record. Those of one in flow style may hold
// any number of others, so its JSON stands in for them where it can.
func (r *Cutter) spelling(node *yaml.Node, json []byte) []byte {
	if node.Style&yaml.FlowStyle != 0 && json != nil {
		return json
	}
	to := min(lastLine(node), len(r.converter.lines))
	lines := r.converter.lines[min(max(node.Line-1, 0), to):to]
	if len(lines) == 1 {
		return bytes.TrimRight(lines[0], "\r")
	}
	return bytes.TrimRight(bytes.Join(lines, []byte("\n")), "\r")
}

// next returns the next record, or sets r.err and returns nil.
func (r *Cutter) next() *yaml.Node {
	for {
		for len(r.queue) > 0 {
			node := r.queue[0]
			r.queue = r.queue[1:]
			if node.Kind != yaml.ScalarNode || node.Value != "" {
				return node
			}
		}
		if r.err != nil {
			return nil
		}
		var document yaml.Node
		if err := r.documents.Decode(&document); err != nil {
			r.err = r.explain(err)
			continue
		}
		r.queue = document.Content
		if len(r.queue) == 1 && r.queue[0].Kind == yaml.SequenceNode {
			r.queue = r.queue[0].Content
			for _, key := range r.keys {
				keepCodesApart(r.queue, key)
			}
		}
	}
}

func (r *Cutter) explain(err error) error {
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	if load, ok := errors.AsType[*yaml.LoadError](err); ok && load.Mark.Line > 0 {
		return fmt.Errorf("%s:%d:%d: invalid YAML: %s%s", r.origin, load.Mark.Line, load.Mark.Column, load.Message, r.adviceAt(load.Mark.Line))
	}
	return fmt.Errorf("%s: invalid YAML: %w", r.origin, err)
}

// adviceAt names a cause that cannot be seen, and that the parser may meet a line late.
func (r *Cutter) adviceAt(line int) string {
	for n := max(line-1, 1); n <= min(line, len(r.converter.lines)); n++ {
		if bytes.Contains(r.converter.lines[n-1], []byte(":\u00A0")) {
			return fmt.Sprintf("; line %d has a no-break space after a colon, so type a plain one", n)
		}
	}
	return ""
}

// lastLine returns the line of a node's last value.
func lastLine(node *yaml.Node) int {
	for len(node.Content) > 0 {
		node = node.Content[len(node.Content)-1]
	}
	if node.Style&yaml.LiteralStyle != 0 {
		return node.Line + 1 + bytes.Count(bytes.TrimRight([]byte(node.Value), "\n"), []byte("\n"))
	}
	return node.Line
}
