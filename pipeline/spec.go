// Package pipeline defines the settings of a pipeline, for programs that build one in
// Go and hand it to garnish.New. Package garnish has the same names for them.
//
// A field's tags say what it is: setting has its name in a pipeline file, doc what it
// means, default what its zero value stands for, and enum the values that it allows.
// One that is "negated" holds the opposite of the setting. docs/settings.md is made
// from these tags. Name the fields in literals: more will be added.
package pipeline

import (
	"time"

	"example.com/garnish/internal/base/hidden"
)

// Spec is a whole pipeline: named inputs, named tables, one chain of steps and named outputs.
type Spec struct {
	Name           string        `setting:"name" doc:"Names the pipeline and its state. Default: the file's name without its extension."`
	Kafka          *Kafka        `setting:"kafka" doc:"The cluster that holds the pipeline's topics."`
	S3             *S3           `setting:"s3" doc:"Where the buckets of s3:// URLs are, for every source and output."`
	Inputs         []Input       `setting:"inputs" is:"required" doc:"Where events come from. Several inputs merge by time."`
	Tables         []Table       `setting:"tables" doc:"Reference data, all loaded before the first event."`
	Steps          []Step        `setting:"steps" doc:"What happens to each event, in order."`
	Outputs        []Output      `setting:"outputs" doc:"Where events go. If none is left for the end of the chain, it goes to standard output."`
	Zone           string        `setting:"zone" doc:"The default zone of every source, window and time function, such as Europe/Paris."`
	OnError        string        `setting:"on_error" doc:"The output for events that cannot be read or evaluated. Without it, such an event stops the run."`
	OmitReasons    bool          `setting:"reasons" is:"negated" doc:"Set to false to leave the reasons for misses out of events."`
	CommitInterval time.Duration `setting:"commit_interval" default:"100ms" doc:"How often outputs, state and positions are committed. Unless it is set, commits are up to 1s apart behind a backlog."`
	Runner         string        `setting:"runner" enum:"local kafka" doc:"What runs the pipeline. Default: kafka if all inputs are topics and no output is a local file; else local."`

	derived //nolint:unused // Package config reads it.
}

// derived holds what checking a pipeline has worked out about a part of it.
type derived = hidden.Field //nolint:unused // Package config reads it.
