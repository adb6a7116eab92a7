package workload

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

const (
	w6FewWords, w6ManyWords = 100, 100_000
	w6OtherWords            = 50_000
	w6TextWords             = 24
	w6WordTurns             = 3
)

// w6Words searches texts with a short list and with a long one. Each text has one word from
// anywhere in its list, among others that follow Zipf's law. Rough texts are Chinese, with no spaces.
func (s Setup) w6Words(t *contest.Turn) error {
	events := max(s.Data.Events/5, 1)
	sizes := []int{w6FewWords, w6ManyWords}
	vocabulary := inventWords(s.Data.Form, w6OtherWords+w6ManyWords)
	space := " "
	if s.Data.Form == dataset.Rough {
		space = ""
	}
	others, listed := vocabulary[:w6OtherWords], vocabulary[w6OtherWords:]
	for _, size := range sizes {
		random := rand.New(rand.NewPCG(2, 2))
		text := make([]string, w6TextWords)
		err := errors.Join(
			writeLines(filepath.Join(t.Dir, fmt.Sprintf("words-%d.jsonl", size)), size, func(n int) []byte {
				return fmt.Appendf(nil, "{\"word\":%q}\n", listed[n])
			}),
			writeLines(filepath.Join(t.Dir, fmt.Sprintf("texts-%d.jsonl", size)), events, func(n int) []byte {
				for i := range text {
					text[i] = others[zipf(random, len(others))]
				}
				text[n%len(text)] = listed[random.IntN(size)]
				return fmt.Appendf(nil, "{\"id\":%d,\"text\":\"%s\"}\n", n, strings.Join(text, space))
			}))
		if err != nil {
			return err
		}
	}
	if err := writeLines(filepath.Join(t.Dir, "texts-0.jsonl"), 0, nil); err != nil {
		return err
	}
	return s.w6TimeWords(t, events)
}

// w6TimeWords takes the time of a run with no texts from that of a whole run, which leaves the search.
func (s Setup) w6TimeWords(t *contest.Turn, events int) error {
	type trial struct{ texts, words int }
	trials := []trial{{0, w6FewWords}, {w6FewWords, w6FewWords}, {0, w6ManyWords}, {w6ManyWords, w6ManyWords}}
	walls := map[trial][]time.Duration{}
	for _, each := range slices.Repeat(trials, w6WordTurns) {
		usage, err := s.measureGarnish(t, fmt.Sprintf(`inputs:
  texts: {file: texts-%d.jsonl}
tables:
  words: {file: words-%d.jsonl, key: word}
steps:
  - join: {table: words, key: text, match: words, on_miss: fail}
outputs:
  enriched: {file: %q}
`, each.texts, each.words, t.OutputFile()))
		if err == nil {
			err = os.Remove(t.OutputFile()) // or the next run would pay for that
		}
		if err != nil {
			return err
		}
		walls[each] = append(walls[each], usage.Wall)
	}
	median := func(of trial) time.Duration { return slices.Sorted(slices.Values(walls[of]))[w6WordTurns/2] }
	rate := func(words int) float64 {
		return float64(events) / (median(trial{words, words}) - median(trial{0, words})).Seconds()
	}
	t.Note("%.0f texts", float64(events))
	t.Note("%.0f a second with 100 words", rate(w6FewWords))
	t.Note("%.0f with 100,000", rate(w6ManyWords))
	t.Note("**%.2fx**", rate(w6ManyWords)/rate(w6FewWords))
	t.Note("after starts of %.0f ms", median(trial{0, w6FewWords}).Seconds()*1000)
	t.Note("and %.0f ms", median(trial{0, w6ManyWords}).Seconds()*1000)
	return nil
}

// inventWords returns different words: of 4 to 10 letters, or of 2 to 4 of 3,000 characters.
func inventWords(form dataset.Form, count int) (words []string) {
	random := rand.New(rand.NewPCG(1, 1))
	taken := map[string]bool{}
	for len(words) < count {
		length := 4 + random.IntN(7)
		letter := func() rune { return 'a' + random.Int32N(26) }
		if form == dataset.Rough {
			length = 2 + random.IntN(3)
			letter = func() rune { return '一' + random.Int32N(3000) }
		}
		word := make([]rune, length)
		for i := range word {
			word[i] = letter()
		}
		if !taken[string(word)] {
			words = append(words, string(word))
			taken[string(word)] = true
		}
	}
	return words
}

// zipf returns a rank below count, with an exponent of 1.
func zipf(random *rand.Rand, count int) int {
	return int(math.Pow(float64(count), random.Float64())) - 1
}
