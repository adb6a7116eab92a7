package config

import "slices"

// HasRecords reports whether events come from a topic or go to one, and so have keys and headers.
func HasRecords(p *Pipeline) bool {
	return slices.ContainsFunc(p.Inputs, func(in Input) bool { return ReadsTopics(&in.Source) }) ||
		slices.ContainsFunc(p.Outputs, func(out Output) bool { return out.Topic != "" })
}

// keyFormat checks the key_format of a topic that is read or written.
func (c *checker) keyFormat(at, format string) {
	if needsRegistry(format) {
		c.needRegistry(at+".key_format", format)
	}
}

// outputRecords checks what a topic output says of keys and tombstones.
func (c *checker) outputRecords(at string, out *Output) {
	c.keyFormat(at, out.KeyFormat)
	if !needsRegistry(out.KeyFormat) && !c.isFaulty(at+".key_format") {
		c.refuse(at, out, "needs key_format: avro or protobuf", "key_schema")
	}
	if len(out.Key) > 1 && slices.Contains([]string{"long", "int", "bytes"}, out.KeyFormat) {
		c.reportf(at+".key_format", "key_format: %s writes one field, and key has %d; use json, avro or protobuf", out.KeyFormat, len(out.Key))
	}
	c.deleteWhen(at, out)
}
