package task

import (
	"math"
	"slices"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table/catalog"
)

// This file keeps a job within its share of memory. The size of its chunk does not,
// since steps can make a record many thousand times larger.

const (
	// maxOutputBytes is how much output a job gathers before the runner must take it.
	maxOutputBytes = 2 << 20
	// maxBatchBytes is how much a job's events take before some must leave.
	maxBatchBytes = 2 << 20

	// usualWindow is how many records go through a step together: enough for their
	// lookups to overlap, and few enough to stay in the cache from step to step.
	usualWindow = 64
	// onDemandWindow is wide because a window's keys are fetched at once.
	onDemandWindow = 16 * usualWindow

	// Windows start small, and grow by at most this factor at a time.
	growth = 4

	// These are in the units of operator.Context.Allowance.
	idleAllowance   = 8 << 10
	minAllowance    = 4 << 10
	recordAllowance = 4
)

// pace is what a job has learnt about how much to take on. No result depends on it.
type pace struct {
	window, widestWindow int
	bytesBeforeWindow    int
	chunks               source.Sizer
}

func (t *Task) newPace(chunkBytes int) pace {
	p := pace{window: 1, widestWindow: usualWindow, chunks: source.NewSizer(chunkBytes)}
	if slices.ContainsFunc(t.Env.Tables, func(use *catalog.TableUse) bool { return use.Spec.OnDemand != nil }) {
		p.window, p.widestWindow, p.chunks.Size = onDemandWindow, onDemandWindow, chunkBytes // a small start would cost round trips
	}
	return p
}

func (j *Job) batchIsFull() bool { return j.batch.TakenBytes() >= maxBatchBytes }

// beginWindow returns the range of records to prepare next.
func (j *Job) beginWindow() (from, to int) {
	j.pace.bytesBeforeWindow = j.batch.TakenBytes()
	return j.read, min(j.read+j.pace.window, len(j.Chunk.Records))
}

// endWindow makes the next window as wide as fits in a batch, if its records grow as these did.
func (j *Job) endWindow(to int) {
	p := &j.pace
	recordBytes := (j.batch.TakenBytes() - p.bytesBeforeWindow) / (to - j.read)
	p.window = max(1, min(maxBatchBytes/recordBytes, growth*p.window, p.widestWindow))
	j.read = to
}

// fitChunk sizes the job's next chunk, going by the records that
// Prepare has got through. What that leaves to Advance is done on one core only.
func (j *Job) fitChunk() {
	if j.read == 0 {
		return
	}
	used := max(float64(j.batch.TakenBytes())/maxBatchBytes, float64(j.saveOutputs())/maxOutputBytes)
	j.pace.chunks.Fit(j.Chunk.Records[:j.read], used)
}

// allowance shares the task about evenly between its input and work that can wait.
func (j *Job) allowance() int {
	switch {
	case j.Last || j.Final:
		return math.MaxInt
	case len(j.Chunk.Records) == 0:
		return idleAllowance
	}
	return max(minAllowance, recordAllowance*len(j.Chunk.Records))
}
