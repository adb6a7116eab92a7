package pipeline

import "time"

// Keeping is the settings that every step with keyed state takes.
type Keeping struct {
	TTL       time.Duration `setting:"ttl" doc:"Clears a key's state once it has had no event for this long, in event time. Default: never."`
	Watermark string        `setting:"watermark" default:"shared" enum:"shared per_key" doc:"With per_key, each key's time moves by its own events, so a slow key loses nothing to fast ones."`
}

// Features adds rolling aggregates of a key's events.
type Features struct {
	Key       []string      `setting:"key" is:"required key" doc:"The field or fields that group events. An event without them skips the step."`
	Into      string        `setting:"into" default:"features" doc:"The field that gets the features, or \".\" to put each in a field of its own."`
	Compute   []Compute     `setting:"compute" is:"required" doc:"The features, by name."`
	ResetWhen string        `setting:"reset_when" is:"expression" doc:"An event for which this is true starts its key afresh: no window reaches back past it."`
	History   *Source       `setting:"history" doc:"Earlier events, loaded before the first event and not output. Its time and zone default to the input's."`
	HistoryOf string        `setting:"history_of" doc:"The input whose earlier events the history is, which is the _input of its rows. Default: the one that the step's when, or else every feature's where, asks for; otherwise the first."`
	ID        []string      `setting:"id" is:"key" doc:"The field or fields that tell events apart. An event that comes again, or is also in the history, counts once."`
	MaxGap    time.Duration `setting:"max_gap" doc:"If the stream starts longer than this after the history ends, that is reported, and features that span the gap are incomplete. Default: the longest window, but at least 1d and at most 7d."`
	Ordered   bool          `setting:"ordered" doc:"In a live pipeline, holds each event until the watermark passes it, so that its features count the stragglers too. Events then leave in order of time."`
	Keeping

	derived //nolint:unused // Package config reads it.
}

// Month and Year stand for those of the calendar in a window's lengths and offset, as
// do their whole multiples. The odd nanosecond tells them from any fixed length.
const (
	Month = 2629746*time.Second + time.Nanosecond
	Year  = 12 * Month
)

// Window replaces events by an aggregate for each window.
type Window struct {
	Key       []string      `setting:"key" is:"key" doc:"The field or fields whose every value has windows of its own. Default: all events share them."`
	Tumble    time.Duration `setting:"tumble" is:"calendar" doc:"Windows of this length, one after another. It may be months or years of the calendar, as in 1mo, 3mo or 1y."`
	Slide     *Slide        `setting:"slide" doc:"Windows that overlap."`
	Session   time.Duration `setting:"session" doc:"Windows that end after a gap of this length between events."`
	Count     int           `setting:"count" doc:"Windows of this many events, in their order of arrival."`
	Offset    time.Duration `setting:"offset" is:"calendar signed zeroable" doc:"Starts tumbling or sliding windows this much later, by the zone's clock: 6h for days from 06:00, 4d for weeks from Monday, 3mo for years from April."`
	Zone      string        `setting:"zone" doc:"The zone whose calendar whole days and months follow, and in which bounds are written. Default: the pipeline's, else UTC."`
	Compute   []Compute     `setting:"compute" doc:"The aggregates, by the names of the fields that get them."`
	Early     time.Duration `setting:"early" doc:"Emits an open window's result so far within this long of a change to it."`
	AllowLate time.Duration `setting:"allow_late" is:"zeroable" doc:"Keeps a window for this long after its end, and corrects its result for each event that comes meanwhile."`
	Late      string        `setting:"late" doc:"The output for events that are too late for their window. Default: they are only counted."`
	Keeping
}

// Slide is the measures of sliding windows.
type Slide struct {
	Size  time.Duration `setting:"size" is:"required calendar" doc:"The length of a window."`
	Every time.Duration `setting:"every" is:"required calendar" doc:"How often one starts."`
}

// Compute is one named aggregate of a features or window step.
type Compute struct {
	Name  string
	Fn    string        `setting:"fn" is:"required" enum:"count sum mean min max stddev distinct first last list top bottom percentile approx_distinct" doc:"The function. stddev is that of a sample, and distinct is exact."`
	Of    string        `setting:"of" doc:"The field to aggregate, or \".\" for the whole event. Nulls are skipped. Without it, count counts events."`
	Over  time.Duration `setting:"over" doc:"In features, the length of the window. Default: all time."`
	Delay time.Duration `setting:"delay" is:"zeroable" doc:"In features, how long before the event the window ends."`
	Where string        `setting:"where" is:"expression" doc:"Takes only the events for which this is true."`

	By             string        `setting:"by" doc:"For top and bottom, the field that ranks the events. Default: of."`
	N              int           `setting:"n" doc:"For top and bottom, how many to give, as an array. Default: the one value."`
	P              *float64      `setting:"p" is:"fraction" doc:"For percentile, which one: from 0 to 1, as in 0.95."`
	HalfLife       time.Duration `setting:"half_life" doc:"For count, sum and mean: an event weighs half as much for each such time that it is before the window's end."`
	LastEvents     int           `setting:"last_events" doc:"In features, limits the window to so many of the key's newest events."`
	ExcludeCurrent bool          `setting:"exclude_current" doc:"In features, gives the window as it was just before this event."`
}

// Dedupe drops repeats of a key.
type Dedupe struct {
	Key     []string      `setting:"key" is:"required key" doc:"The field or fields that repeats have in common. An event without them passes."`
	Within  time.Duration `setting:"within" doc:"Drops events that are less than this far, in event time, from one that passed. Default: for ever, or until ttl."`
	Session time.Duration `setting:"session" doc:"In place of within: drops events that are less than this far from any other, also from one that was dropped."`
	Keeping
}

// Pair joins the events of two inputs.
type Pair struct {
	Left   *Side         `setting:"left" is:"required" doc:"One input and its key."`
	Right  *Side         `setting:"right" is:"required" doc:"The other."`
	Within time.Duration `setting:"within" doc:"Pairs events whose times are at most this far apart."`
	Tumble time.Duration `setting:"tumble" doc:"In place of within: pairs events that fall in the same window of this size. With neither, ttl is needed, and all that a key holds pairs."`
	Kind   string        `setting:"kind" default:"inner" enum:"inner left full" doc:"Which events leave alone if their time passes with no partner: none, those of left, or all."`
	Keeping
}

// Side is one of the two inputs of a pair.
type Side struct {
	Input string   `setting:"input" is:"required" doc:"The input, which also names its events in the result."`
	Key   []string `setting:"key" is:"required key" doc:"The field or fields that must equal the other side's."`
}

// Sequence replaces a key's events by the matches of a pattern.
type Sequence struct {
	Key      []string       `setting:"key" is:"key" doc:"The field or fields whose events are matched together. An event without them is left out. Default: one key for all events."`
	Match    []SequenceItem `setting:"match" doc:"The items of the pattern, in order."`
	Within   time.Duration  `setting:"within" doc:"A match ends less than this long after its first event."`
	Table    string         `setting:"table" doc:"In place of match and within: a table of patterns, each {id, within, match, enabled}, which may change while running."`
	MaxTries int            `setting:"max_tries" default:"10000" doc:"How many events one partial match may try in vain against conditions that read earlier items. Past it, its first event is a bad event."`
	Keeping
}

// SequenceItem is one item of a pattern. It has a name, or else not.
type SequenceItem struct {
	Name  string `setting:"name" doc:"The field of the result that gets the item's event, or an array of them if it has times, min or max. Later conditions can read it."`
	When  string `setting:"when" is:"expression" doc:"What an event must meet to be taken. Default: any event does."`
	Not   string `setting:"not" is:"expression" doc:"Rules out a match if such an event comes between the item's neighbours or, at the end, before within is over."`
	Times int    `setting:"times" doc:"Takes exactly this many events."`
	Min   int    `setting:"min" doc:"In place of times: takes at least this many. Default: 1."`
	Max   int    `setting:"max" doc:"In place of times: takes at most this many. Default with min, and the limit: 1000."`
	Next  bool   `setting:"next" doc:"Lets no other event of the key come before each event of this item. With not, only the very next event is looked at."`
}

// Process runs a step that is written in Go.
type Process struct {
	Key  []string `setting:"key" is:"key" doc:"The field or fields that state and timers are kept by. Default: one key for all events."`
	Use  string   `setting:"use" is:"required" doc:"The name of a Go step in this program."`
	With With     `setting:"with" doc:"That step's own settings."`

	History   *Source `setting:"history" doc:"Earlier events, given to the step's OnHistory before the first event and not output. Its time and zone default to the input's."`
	HistoryOf string  `setting:"history_of" doc:"The input whose earlier events the history is, which is the _input of its rows. Default: the one that the step's when asks for; otherwise the first."`
	Keeping
}

// Hold parks a key's events while a table has a row for it.
type Hold struct {
	Key      []string `setting:"key" is:"required key" doc:"The event's field or fields to look up. An event without them passes."`
	Table    string   `setting:"table" is:"required" doc:"The table whose rows say which keys are held."`
	MaxBytes int64    `setting:"max_bytes" default:"16GiB" doc:"The most that may be parked on disk. Past it the run stops, and nothing is dropped."`
}
