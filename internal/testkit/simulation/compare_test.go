package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// compare returns "" if the outputs are the model's.
func (c *cluster) compare(s scenario) string {
	var report []string
	for _, output := range slices.Sorted(maps.Keys(s.want)) {
		results := c.results(output)
		var problems []string
		if slices.Contains(s.corrected, output) {
			results, problems = c.lastCorrections(results)
		} else if s.identity != nil {
			results, problems = c.lastRevisions(results, s.identity)
		}
		report = append(report, problems...)
		surplus := map[string]int{}
		for _, line := range results {
			surplus[line]++
		}
		for _, line := range s.want[output] {
			surplus[line]--
		}
		for _, line := range slices.Sorted(maps.Keys(surplus)) {
			if surplus[line] != 0 {
				report = append(report, fmt.Sprintf("%s has %+d of %s", output, surplus[line], line))
			}
		}
	}
	return strings.Join(report[:min(len(report), 20)], "\n")
}

var revisionField = regexp.MustCompile(`,"_revision":\d+`)

// lastRevisions returns what a reader that upserts ends up with. A result that is
// there may only be replaced by its next revision.
func (c *cluster) lastRevisions(results, identity []string) (last, problems []string) {
	type version struct {
		Revision int  `json:"_revision"`
		Deleted  bool `json:"_deleted"`
		text     string
	}
	table := map[string]version{}
	for _, line := range results {
		var fields map[string]json.RawMessage
		next := version{text: revisionField.ReplaceAllString(line, "")}
		c.must(json.Unmarshal([]byte(line), &fields))
		c.must(json.Unmarshal([]byte(line), &next))
		var parts []string
		for _, name := range identity {
			parts = append(parts, string(fields[name]))
		}
		key := strings.Join(parts, " ")
		old, present := table[key]
		switch {
		case next.Deleted && !present:
			problems = append(problems, "there is nothing to delete for "+line)
		case next.Deleted:
			delete(table, key)
		case present && next.Revision != old.Revision+1:
			problems = append(problems, fmt.Sprintf("revision %d is followed by %s", old.Revision, line))
		default:
			table[key] = next
		}
	}
	for _, v := range table {
		last = append(last, v.text)
	}
	return last, problems
}
