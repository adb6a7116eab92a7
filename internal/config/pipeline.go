// Package config is the pipeline as plain data: its settings, their defaults and
// their checks.
//
// A setting is defined once, by the tags of its struct field (see setting).
// The YAML decoder, the defaults, the checks of single values, the JSON Schema
// and the reference page all read those tags. Checks that relate settings to
// each other are beside the type that they concern.
package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/garnish/connector"
)

// Pipeline is named inputs, named tables, one chain of steps and named outputs.
type Pipeline struct {
	Name           string        `setting:"name" doc:"Names the pipeline and its state. Default: the file's name without its extension."`
	Kafka          *Kafka        `setting:"kafka" doc:"The cluster that holds the pipeline's topics."`
	Inputs         []Input       `setting:"inputs" is:"required" doc:"Where events come from. Several inputs merge by time."`
	Tables         []Table       `setting:"tables" doc:"Reference data, all loaded before the first event."`
	Steps          []Step        `setting:"steps" doc:"What happens to each event, in order."`
	Outputs        []Output      `setting:"outputs" doc:"Where events go. If none is left for the end of the chain, it goes to standard output."`
	Zone           string        `setting:"zone" doc:"The default zone of every source, window and time function, such as Europe/Paris."`
	OnError        string        `setting:"on_error" doc:"The output for events that cannot be read or evaluated. Without it, such an event stops the run."`
	OmitReasons    bool          `setting:"reasons" is:"negated" doc:"Set to false to leave the reasons for misses out of events."`
	CommitInterval time.Duration `setting:"commit_interval" default:"100ms" doc:"How often outputs, state and positions are committed."`
	Runner         string        `setting:"runner" enum:"local kafka" doc:"What runs the pipeline. Default: kafka if all inputs and outputs are topics, or sinks that are written in Go; else local."`

	origin *origin // nil if the pipeline was built in Go
	// unnamedOutputs are those of which SettleDefaultOutput has yet to choose one.
	unnamedOutputs []string
	functions      connector.Functions
}

// Path returns the file that p was read from, or "" if it was built in Go.
func Path(p *Pipeline) string {
	if p.origin == nil {
		return ""
	}
	return p.origin.file
}

// Dir returns the folder of p's file, or "." if it was built in Go.
func Dir(p *Pipeline) string { return filepath.Dir(Path(p)) }

// Live reports whether an input of p is a topic, is followed or is standard input.
func Live(p *Pipeline) bool {
	return slices.ContainsFunc(p.Inputs, isLive)
}

func isLive(in Input) bool { return ReadsTopics(&in.Source) || in.Follow || in.File == standardStream }

func (c *checker) pipeline() {
	p := c.p
	if p.Name == "" {
		base := filepath.Base(Path(p))
		p.Name = cmp.Or(strings.Trim(strings.TrimSuffix(base, filepath.Ext(base)), "."), "pipeline")
	} else if strings.ContainsAny(p.Name, `/\`) || strings.Trim(p.Name, ".") == "" {
		c.reportf("name", "name is also the name of the state folder, so it cannot be a path")
	}
	c.kafka()
	c.inheritZones()
	for i := range p.Inputs {
		c.input(&p.Inputs[i])
	}
	for i := range p.Tables {
		c.table(&p.Tables[i])
	}
	c.steps()
	c.outputs()
	c.runner()
}
