package state

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
)

const (
	// bigValueBytes is the size from which a value is kept out of the read
	// cache, and in a blob file that compactions need not rewrite.
	bigValueBytes = 8 << 10
	// maxSublevels is the depth of level 0 at which commits wait for compactions.
	maxSublevels = 24
	// retryPause keeps Pebble, which retries a failed job at once, from spinning.
	retryPause = 20 * time.Millisecond
)

func pebbleOptions(disk *fuse, memoryBytes int64) *pebble.Options {
	options := &pebble.Options{
		FS:                 disk,
		FormatMajorVersion: pebble.FormatValueSeparation,
		// Pebble counts its memtables against the block cache.
		CacheSize:                   memoryBytes,
		MemTableSize:                uint64(min(memoryBytes/5, 64<<20)),
		MemTableStopWritesThreshold: 3,
		L0StopWritesThreshold:       math.MaxInt32, // DB.write waits instead
		FlushDelayDeleteRange:       10 * time.Second,
		CompactionConcurrencyRange:  func() (int, int) { return 1, 2 },
		Logger:                      silentLogger{},
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) {
				if !errors.Is(err, pebble.ErrCancelledCompaction) {
					disk.blow(err)
					time.Sleep(retryPause)
				}
			},
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				disk.blow(fmt.Errorf("%s is damaged: %w", info.Path, info.Details))
			},
		},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10) // deeper levels inherit it
	// What is flushed is soon rewritten or, if it is big, was packed by its step.
	options.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
	options.Levels[1].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	// A table's filter is one block, which must stay small beside the cache.
	for level := range options.TargetFileSizes {
		options.TargetFileSizes[level] = 4 << 20
	}
	options.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{
			Enabled:               true,
			MinimumSize:           bigValueBytes,
			MaxBlobReferenceDepth: 64,
			RewriteMinimumAge:     5 * time.Minute,
			TargetGarbageRatio:    0.3,
		}
	}
	return options
}

// silentLogger drops Pebble's log; what matters arrives as events.
type silentLogger struct{}

func (silentLogger) Infof(string, ...any)  {}
func (silentLogger) Errorf(string, ...any) {}

// Fatalf must not return. The fuse keeps failures of the disk from leading
// here, which leaves only a broken invariant in Pebble itself.
func (silentLogger) Fatalf(format string, args ...any) {
	panic(fmt.Sprintf(format, args...))
}
