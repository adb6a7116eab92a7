package config

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
)

// Describe says in a few words what a step of a resolved pipeline does.
func Describe(s *Step) string {
	text := describeKind(s)
	if s.When != "" {
		text += ", when " + s.When
	}
	return text
}

func describeKind(s *Step) string {
	switch {
	case IsKeeper(s):
		return "keeps events, and revises them when a table changes"
	case s.Join != nil:
		return describeJoin(s.Join)
	case s.Set != nil:
		return "sets " + joinMapped(s.Set, func(a Assignment) string { return a.Field })
	case s.Remove != nil:
		return "removes " + strings.Join(s.Remove, ", ")
	case s.Filter != "":
		return "keeps " + s.Filter
	case s.Explode != "":
		return "makes an event of each of " + s.Explode
	case s.Route != "":
		return "sends to " + s.Route
	case s.Copy != "":
		return "copies to " + s.Copy
	case s.Rules != nil:
		return "applies the rules in " + s.Rules.Table
	case s.Parse != nil:
		return fmt.Sprintf("parses %s with %s", s.Parse.Field, s.Parse.Table)
	case s.Call != nil:
		return "asks " + hostOf(s.Call.URL)
	case s.Hold != nil:
		return fmt.Sprintf("holds %s while in %s", strings.Join(s.Hold.Key, ", "), s.Hold.Table)
	}
	return describeKeyed(s)
}

func describeKeyed(s *Step) string {
	switch {
	case s.Features != nil:
		return DescribeComputes(s.Features.Compute, s.Features.Key)
	case s.Window != nil:
		return describeWindow(s.Window) + by(s.Window.Key)
	case s.Dedupe != nil:
		return "drops repeats of " + strings.Join(s.Dedupe.Key, ", ")
	case s.Pair != nil:
		return fmt.Sprintf("pairs %s with %s%s", s.Pair.Left.Input, s.Pair.Right.Input, by(s.Pair.Left.Key))
	case s.Sequence != nil && s.Sequence.Table != "":
		return "finds the sequences in " + s.Sequence.Table + by(s.Sequence.Key)
	case s.Sequence != nil:
		items := joinMapped(s.Sequence.Match, func(item SequenceItem) string { return cmp.Or(item.Name, "not "+item.Not) })
		return fmt.Sprintf("finds %s within %s%s", items, shortDuration(s.Sequence.Within), by(s.Sequence.Key))
	case s.Process != nil:
		return "runs " + s.Process.Use + by(s.Process.Key)
	}
	return ""
}

func describeJoin(j *Join) string {
	text := fmt.Sprintf("looks up %s in %s", strings.Join(j.Key, ", "), j.Table)
	if j.Wait != nil {
		text += ", waits " + shortDuration(j.Wait.For)
	}
	return text
}

func describeWindow(w *Window) string {
	switch {
	case w.Slide != nil:
		return fmt.Sprintf("windows of %s every %s", shortDuration(w.Slide.Size), shortDuration(w.Slide.Every))
	case w.Session > 0:
		return "sessions with gaps of " + shortDuration(w.Session)
	case w.Count > 0:
		return fmt.Sprintf("windows of %d events", w.Count)
	}
	return "windows of " + shortDuration(w.Tumble)
}

// DescribeComputes says what rolling aggregates are kept, as in "count over 5m by card".
func DescribeComputes(computes []Compute, key []string) string {
	return joinMapped(computes, func(c Compute) string {
		text := strings.TrimSpace(c.Fn + " " + c.Of)
		if c.Over > 0 {
			text += " over " + shortDuration(c.Over)
		}
		return text
	}) + by(key)
}

// DescribeOutput says where an output writes. It leaves out what may hold a secret.
func DescribeOutput(o *Output) string {
	switch {
	case o.SQL != nil:
		return o.SQL.Table
	case o.HTTP != nil:
		return hostOf(o.HTTP.URL)
	case o.Redis != nil:
		return o.Redis.Key
	}
	return cmp.Or(o.Topic, o.File, o.Use)
}

func by(key []string) string {
	if len(key) == 0 {
		return ""
	}
	return " by " + strings.Join(key, ", ")
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "a service"
	}
	return parsed.Host
}

func joinMapped[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}
