package dataset

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

// RepliesFile is the name of the events that each answer a recent click, by its id.
const RepliesFile = "replies.jsonl"

const (
	repeatPercent = 5
	// A repeat comes within the first of these, or in the rough form within the second.
	repeatDelay, roughRepeatDelay = 30 * time.Minute, 2 * time.Hour
	// followDelay is the longest from a visit's first click to another, and from a click to its reply.
	followDelay = 10 * time.Minute
	// robotPercent of the rough clicks that do not start a visit go to visits of Zipf-distributed ranks.
	robotPercent = 20
)

// IDPath is the path of the id in a click or a reply.
func (Spec) IDPath() string { return "id" }

// VisitPath is the dotted path of the visit in a click.
func (s Spec) VisitPath() string { return s.ofClient("visit") }

// UserPath is the dotted path of the user in a click.
func (s Spec) UserPath() string { return s.ofClient("user") }

func (s Spec) ofClient(name string) string {
	if s.Form == Rough {
		return "client." + name
	}
	return name
}

func (s Spec) clickFiles() []content {
	files := []content{{EventsFile, s.Events, s.click}}
	if s.Replies {
		files = append(files, content{RepliesFile, s.Events, s.reply})
	}
	return files
}

func (s Spec) click(l *line, n int) {
	l.begin(eventStream, n)
	l.field("id").clickID(s.original(n))
	l.field("ts").timestamp(s.disordered(l, s.clickTime(n)))
	if s.Form == Rough {
		l.field("client").text(`{"user":`).number(s.key(users, n)).text(`,"tags":["new"],"visit":`).number(s.visit(n)).text("}")
	} else {
		l.field("user").number(s.key(users, n))
		l.field("visit").number(s.visit(n))
	}
	l.field("amount").money(100)
	l.field("note").oneOf(words[s.Form]...)
	l.end(s.Form)
}

func (s Spec) reply(l *line, n int) {
	l.begin(replyStream, n)
	l.field("id").clickID(s.earlier(&l.random, n, followDelay))
	l.field("ts").timestamp(s.disordered(l, s.clickTime(n)))
	l.field("note").oneOf(words[s.Form]...)
	l.end(s.Form)
}

func (s Spec) clickTime(n int) time.Time {
	return firstEvent.Add(s.Span / time.Duration(s.Events) * time.Duration(n))
}

// original returns the first click that has the id of click n.
func (s Spec) original(n int) int {
	delay := repeatDelay
	if s.Form == Rough {
		delay = roughRepeatDelay
	}
	for n > 0 {
		random := seeded(repeatStream, n)
		if random.Uint64()%100 >= repeatPercent {
			break
		}
		n = s.earlier(&random, n-1, delay)
	}
	return n
}

// visit returns the visit of click n. Each even click starts one, and each odd click adds to one.
func (s Spec) visit(n int) int {
	random := seeded(visitStream, n)
	start := n
	switch {
	case n%2 == 0:
	case s.Form == Rough && random.Uint64()%100 < robotPercent:
		start = zipf(random.Uint64(), n) - 1
	default:
		start = s.earlier(&random, n, followDelay)
	}
	return scatter(start/2, math.MaxInt32)
}

// earlier draws a click from those up to n that are at most the delay before it.
func (s Spec) earlier(random *rand.PCG, n int, delay time.Duration) int {
	reach := min(n, int(delay.Seconds()/s.Span.Seconds()*float64(s.Events)))
	return n - int(random.Uint64()%uint64(reach+1))
}

// clickID appends 16 hexadecimal digits that differ for each number, and are in no order.
func (l *line) clickID(n int) {
	const (
		odd    = 0x9e3779b97f4a7c15
		topBit = 1 << 63
	)
	l.text(`"`)
	l.bytes = strconv.AppendUint(l.bytes, uint64(n)*odd|topBit, 16)
	l.text(`"`)
}
