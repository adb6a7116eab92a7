package lake

import (
	"context"
	"maps"
	"slices"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/partition"
)

// draft writes the files of every partition, which nobody sees yet. If it fails, it leaves none.
func (s *Series) draft(ctx context.Context, shipment connector.Shipment, c *conversion) ([]draft, error) {
	names := slices.Sorted(maps.Keys(c.partitions))
	drafts := make([][]draft, len(names))
	sizes := make([]int64, len(names))
	err := inParallel(ctx, names, func(ctx context.Context, number int, name string) error {
		release, err := c.hold(ctx, name)
		if err != nil {
			return err
		}
		defer release()
		return shipment.Retry(ctx, func() error {
			files := partitionFiles{series: s, codec: c.codec, id: idOf(shipment), name: name, number: number}
			err := c.segments(ctx, name, func(segment []byte) error { return files.append(ctx, segment) })
			if err == nil {
				err = files.end()
			}
			if err != nil {
				files.abort(ctx)
				return err
			}
			drafts[number], sizes[number] = files.done, files.total
			return nil
		})
	})
	if err != nil {
		s.discard(ctx, slices.Concat(drafts...))
		return nil, err
	}
	if len(sizes) > 0 {
		s.mu.Lock()
		s.jsonPerByte = max(float64(c.jsonBytes)/float64(slices.Max(sizes)), 1)
		s.mu.Unlock()
	}
	return slices.Concat(drafts...), nil
}

// partitionFiles puts one partition's segments into files of about the series' size.
type partitionFiles struct {
	series *Series
	codec  codec
	id     shipmentID
	name   string
	number int

	open        draftWriter // nil between files
	framing     framing     // of open
	size, total int64       // of open, and of all the files
	done        []draft
}

func (p *partitionFiles) append(ctx context.Context, segment []byte) error {
	if p.size+int64(len(segment)) > p.series.Size {
		if err := p.end(); err != nil {
			return err
		}
	}
	if p.open == nil {
		if err := p.begin(ctx); err != nil {
			return err
		}
	}
	p.size += int64(len(segment))
	p.total += int64(len(segment))
	return p.framing.Append(segment)
}

func (p *partitionFiles) begin(ctx context.Context) (err error) {
	suffix := partition.Suffix{Sequence: p.id.sequence, Sender: p.id.sender, Partition: p.number, File: len(p.done)}
	p.open, err = p.series.Store.create(ctx, p.id, p.name+suffix.String()+p.series.Pattern.Extension)
	if err != nil {
		return err
	}
	p.framing, err = p.codec.newFile(p.open)
	return err
}

func (p *partitionFiles) end() error {
	if p.open == nil {
		return nil
	}
	if err := p.framing.Close(); err != nil {
		return err
	}
	finished, err := p.open.finish()
	if err != nil {
		return err
	}
	p.done = append(p.done, finished)
	p.open, p.size = nil, 0
	return nil
}

func (p *partitionFiles) abort(ctx context.Context) {
	if p.open != nil {
		p.open.abort()
	}
	p.series.discard(ctx, p.done)
}
