package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/monitor"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
)

// hasRoomForBar reports whether standard error is a terminal that events are
// not being written to as well.
func hasRoomForBar(pipeline *config.Pipeline) bool {
	printsEvents := connectors.AnyOutput(pipeline, connectors.OutputTraits.Stdout)
	return isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" &&
		(!printsEvents || !isTerminal(os.Stdout) && !isPipe(os.Stdout))
}

// showProgress draws a bar until the function that it returns is called.
func (c *console) showProgress(progress func() monitor.Progress) (finish func()) {
	display := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
	style := mpb.BarStyle().Build()
	meter := new(meter)
	bar, err := display.Add(0,
		mpb.BarFillerFunc(func(w io.Writer, stats decor.Statistics) error {
			now := progress()
			stats.Current = now.Read
			stats.Total = now.Total
			if now.Total == 0 {
				return nil
			}
			return style.Fill(w, stats)
		}),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return meter.describe(progress(), time.Now()) })),
	)
	must(err) // only a display that has finished refuses a bar
	c.use(display)
	return func() {
		c.use(os.Stderr)
		bar.Abort(true)
		display.Wait()
	}
}

// meter words a run's progress.
type meter struct {
	began time.Time // when the tables were first seen to be ready
	first monitor.Progress
}

func (m *meter) describe(p monitor.Progress, now time.Time) string {
	if p.Loading {
		return "loading tables"
	}
	text := report.Number(p.Events) + " events"
	if m.began.IsZero() {
		m.began = now
		m.first = p
		return text
	}
	seconds := now.Sub(m.began).Seconds()
	text += ", " + report.Number(int64(float64(p.Events-m.first.Events)/seconds)) + " a second"
	if p.Total == 0 || p.Read <= m.first.Read {
		return text
	}
	left := time.Duration(float64(p.Total-p.Read) / float64(p.Read-m.first.Read) * seconds * float64(time.Second))
	return fmt.Sprintf("%d%%  %s, %s left", 100*p.Read/p.Total, text, left.Round(time.Second))
}
