package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/connect/file"
)

// This file keeps a run from doubling the events of an earlier one. Each sender leaves a note of its
// inputs. A run without state on the very same files replaces, in the partitions that it writes, what the
// earlier run wrote. One that only shares some input with it is refused those partitions. Any other adds its files.

// Inputs says what a run reads. The zero value is for events that no other run can have read.
type Inputs struct {
	Writer string `json:"writer,omitempty"`
	// Places has a digest of the name of each file, topic or query, in order.
	Places []string `json:"places"`
	// Content is a digest of what they hold, or "" if that is not known or has changed.
	Content string `json:"content,omitempty"`
}

// DescribeInputs takes the absolute paths of files that do not grow, and the names of any other inputs.
// The writer names the pipeline and its output, so that another's run on the same files is no repeat.
func DescribeInputs(writer string, files, others []string) Inputs {
	inputs := Inputs{Writer: digest(writer)}
	for _, name := range slices.Concat(files, others) {
		inputs.Places = append(inputs.Places, digest(name))
	}
	slices.Sort(inputs.Places)
	if len(others) == 0 {
		inputs.Content = digestOfEnds(files)
	}
	return inputs
}

// digestOfEnds goes by the size and the first and last bytes of each file. It returns "" if it can read nothing.
func digestOfEnds(files []string) string {
	const endBytes = 64 << 10
	hash := xxh3.New()
	ends := make([]byte, 2*endBytes)
	var total int64
	for _, path := range files {
		size, filled, err := readEnds(path, ends)
		if err != nil {
			return ""
		}
		fmt.Fprintln(hash, size, xxh3.Hash(filled))
		total += size
	}
	if total == 0 {
		return ""
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

func readEnds(path string, buffer []byte) (size int64, ends []byte, err error) {
	content, err := os.Open(path)
	if err != nil {
		return 0, nil, err
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return 0, nil, err
	}
	half := min(info.Size(), int64(len(buffer)/2))
	_, firstErr := content.ReadAt(buffer[:half], 0)
	_, lastErr := content.ReadAt(buffer[half:2*half], info.Size()-half)
	return info.Size(), buffer[:2*half], errors.Join(firstErr, lastErr)
}

func (in Inputs) hasContentOf(other Inputs) bool {
	return in.Content != "" && in.Content == other.Content
}

func (in Inputs) repeats(other Inputs) bool {
	return in.Writer == other.Writer && in.hasContentOf(other) && slices.Equal(in.Places, other.Places)
}

func (in Inputs) overlaps(other Inputs) bool {
	return in.hasContentOf(other) || slices.ContainsFunc(in.Places, func(place string) bool {
		_, found := slices.BinarySearch(other.Places, place)
		return found
	})
}

// runNote is what the ledger has of a sender.
type runNote struct {
	Version int `json:"version"`
	Inputs
}

func (l ledger) notePrefix() string { return l.prefix + "run-" }

// earlierRuns are the other senders that have written to a series.
type earlierRuns struct {
	count int
	// rivals are those that may have had the same events, and say whether this run repeats them.
	rivals map[string]bool
}

func (e earlierRuns) repeated() (senders []string) {
	for _, sender := range slices.Sorted(maps.Keys(e.rivals)) {
		if e.rivals[sender] {
			senders = append(senders, sender)
		}
	}
	return senders
}

func (e earlierRuns) areAllRepeated() bool { return e.count > 0 && len(e.repeated()) == e.count }

func (s *Series) earlierRuns(ctx context.Context, own string) (earlierRuns, error) {
	earlier := earlierRuns{rivals: map[string]bool{}}
	names, err := s.Store.list(ctx, s.ledger.notePrefix())
	if err != nil {
		return earlier, err
	}
	for _, name := range names {
		sender := strings.TrimPrefix(name, s.ledger.notePrefix())
		if sender == own {
			continue
		}
		var note runNote
		if err := s.ledger.read(ctx, name, &note); err != nil {
			return earlier, err
		}
		earlier.count++
		if s.inputs.overlaps(note.Inputs) {
			earlier.rivals[sender] = s.inputs.repeats(note.Inputs)
		}
	}
	return earlier, nil
}

// filesOf calls found for each file of the series that one of the rivals wrote.
func (s *Series) filesOf(ctx context.Context, earlier earlierRuns, found func(path, partition, sender string) error) error {
	if len(earlier.rivals) == 0 {
		return nil
	}
	return s.Store.walk(ctx, func(path string) error {
		partition, suffix, ok := s.Pattern.Cut(path)
		if _, isRival := earlier.rivals[suffix.Sender]; !ok || !isRival {
			return nil
		}
		return found(path, partition, suffix.Sender)
	})
}

func (s *Series) occupied(path, sender, advice string) error {
	return fmt.Errorf("%s%s is from an earlier run on the same input, so events would be written twice; %s, remove the files with %s in their names, or choose another path",
		s.Pattern.Root, path, advice, sender)
}

// Begin comes before the first event of a run on the local runner. It refuses new state that would write the same events again.
func (s *Series) Begin(ctx context.Context, start file.Start) error {
	s.durable = start.Durable
	if s.Inputs != nil {
		s.inputs = s.Inputs()
	}
	if !start.Fresh || !start.FromStart || !start.Durable {
		return nil
	}
	earlier, err := s.earlierRuns(ctx, "")
	if err != nil {
		return err
	}
	return s.filesOf(ctx, earlier, func(path, _, sender string) error {
		return s.occupied(path, sender, "to go on from that run give its --state; to start again")
	})
}

// Finish follows the last shipment of a finite run that has succeeded.
func (s *Series) Finish(ctx context.Context) error {
	s.mu.Lock()
	hasDelivered := len(s.tidy) > 0
	s.mu.Unlock()
	if hasDelivered {
		return nil
	}
	if err := s.Store.makeRoot(ctx); err != nil {
		return err
	}
	earlier, err := s.earlierRuns(ctx, "")
	if err == nil && !s.durable {
		_, err = s.judge(ctx, earlier, &conversion{}) // which warns of the files that stay
	}
	return err
}

// enrol leaves a sender's note, once in each process. It returns the earlier runs that a
// sender without state must be held against, as Begin has seen to the others.
func (s *Series) enrol(ctx context.Context, id shipmentID) (earlierRuns, error) {
	if len(s.inputs.Places) == 0 || s.enrolled.Load() {
		return earlierRuns{}, nil
	}
	name := s.ledger.notePrefix() + id.sender
	note := runNote{Version: ledgerVersion, Inputs: s.inputs}
	var before runNote
	err := s.ledger.read(ctx, name, &before)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return earlierRuns{}, err
	}
	if err == nil && !s.inputs.repeats(before.Inputs) {
		places := slices.Concat(before.Places, s.inputs.Places)
		slices.Sort(places)
		note.Inputs = Inputs{Places: slices.Compact(places)}
	}
	if err := s.ledger.write(ctx, name, note, true); err != nil || id.isResumable() {
		return earlierRuns{}, err
	}
	return s.earlierRuns(ctx, id.sender)
}

// replacement is what a shipment takes the place of.
type replacement struct {
	Files []string `json:"files,omitempty"`
	// Senders are the runs of which nothing is then left.
	Senders []string `json:"senders,omitempty"`
}

// judge returns what a shipment replaces, or the reason why it must not be written.
func (s *Series) judge(ctx context.Context, earlier earlierRuns, c *conversion) (replaces replacement, err error) {
	kept := map[string]string{} // a file of each repeated run that has some in other partitions
	err = s.filesOf(ctx, earlier, func(path, partition, sender string) error {
		isWritten := c.partitions[partition] != nil
		switch {
		case isWritten && !earlier.rivals[sender]:
			return s.occupied(path, sender, "to add only what is new use --state from the first run on; to start again")
		case isWritten:
			replaces.Files = append(replaces.Files, path)
		default:
			kept[sender] = path
		}
		return nil
	})
	for _, sender := range earlier.repeated() {
		if path, isKept := kept[sender]; isKept {
			s.Log.Warn(fmt.Sprintf("an earlier run's files stay in the partitions that this one does not write, such as %s%s", s.Pattern.Root, path))
		} else {
			replaces.Senders = append(replaces.Senders, sender)
		}
	}
	return replaces, err
}

func (s *Series) replace(ctx context.Context, old replacement) error {
	err := inParallel(ctx, old.Files, func(ctx context.Context, _ int, path string) error { return s.Store.remove(ctx, path) })
	if err != nil || len(old.Senders) == 0 {
		return err
	}
	s.sweepDrafts(ctx, func(of shipmentID) bool { return slices.Contains(old.Senders, of.sender) })
	for _, sender := range old.Senders {
		if err := s.ledger.forget(ctx, sender, math.MaxInt64); err != nil {
			return err
		}
		if err := s.Store.remove(ctx, s.ledger.notePrefix()+sender); err != nil {
			return err
		}
	}
	return nil
}
