package journal

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/state"
)

// Copy reads a task's changelog into an empty store, up to the end of the
// transaction that holds the record before end, which must be above 0. It fences
// nobody and writes nothing to Kafka, so the task may be running.
func Copy(ctx context.Context, cfg Config, end int64, store *state.Store) error {
	j := &Journal{cfg: cfg, store: store}
	reader, err := j.newReader(kgo.NewOffset().AtStart(), kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer reader.Close()
	for parts := (assembler{torn: map[string]bool{}}); ; {
		fetches, err := j.poll(ctx, reader)
		if err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			switch {
			case !record.Attrs.IsControl():
				if err := j.apply(&parts, record); err != nil {
					return err
				}
			case record.Offset < end-1:
			case len(parts.torn) > 0:
				return fmt.Errorf("%s changed while it was read, or has lost parts of %d large values; try again", j.place(), len(parts.torn))
			default:
				return store.Commit(false)
			}
		}
	}
}
