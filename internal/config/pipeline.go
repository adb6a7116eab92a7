// Package config loads a pipeline, fills in its defaults and checks it.
//
// A setting is defined once, by the tags of its field in package pipeline (see setting).
// The YAML decoder, the defaults, the checks of single values, the JSON Schema
// and the reference page all read those tags. Checks that relate settings to
// each other are in the file that is named after their struct.
package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// Path returns the file that p was read from, or "" if it was built in Go.
func Path(p *Pipeline) string {
	if ofPipeline(p).origin == nil {
		return ""
	}
	return ofPipeline(p).origin.file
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
	c.s3("s3", p.S3)
	c.inheritZones()
	for i := range p.Inputs {
		c.input(&p.Inputs[i])
	}
	for i := range p.Tables {
		c.table(&p.Tables[i])
	}
	c.steps()
	c.outputs()
	c.branches()
	c.corrections()
	c.runner()
	c.slots()
}
