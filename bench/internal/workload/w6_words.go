package workload

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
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
	events, sizes := max(s.Data.Events/2, 1), []int{w6FewWords, w6ManyWords}
	vocabulary, space := inventWords(s.Data.Form, w6OtherWords+w6ManyWords), " "
	if s.Data.Form == dataset.Rough {
		space = ""
	}
	others, listed := vocabulary[:w6OtherWords], vocabulary[w6OtherWords:]
	for _, size := range sizes {
		random, text := rand.New(rand.NewPCG(2, 2)), make([]string, w6TextWords)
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
	walls := map[int][]time.Duration{}
	for _, size := range slices.Repeat(sizes, w6WordTurns) {
		usage, err := s.measureGarnish(t, fmt.Sprintf(`inputs:
  texts: {file: texts-%d.jsonl}
tables:
  words: {file: words-%[1]d.jsonl, key: word}
steps:
  - join: {table: words, key: text, match: words, on_miss: fail}
outputs:
  enriched: {file: %q}
`, size, t.OutputFile()))
		if err != nil {
			return err
		}
		walls[size] = append(walls[size], usage.Wall)
	}
	rate := func(size int) float64 {
		slices.Sort(walls[size])
		return float64(events) / walls[size][w6WordTurns/2].Seconds()
	}
	t.Note("%.0f texts", float64(events))
	t.Note("%.0f a second with 100 words", rate(w6FewWords))
	t.Note("%.0f with 100,000 (loading included)", rate(w6ManyWords))
	t.Note("**%.2fx**", rate(w6ManyWords)/rate(w6FewWords))
	return nil
}

// inventWords returns different words: of 4 to 10 letters, or of 2 to 4 of 3,000 characters.
func inventWords(form dataset.Form, count int) (words []string) {
	random, taken := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	for len(words) < count {
		length, letter := 4+random.IntN(7), func() rune { return 'a' + random.Int32N(26) }
		if form == dataset.Rough {
			length, letter = 2+random.IntN(3), func() rune { return '一' + random.Int32N(3000) }
		}
		word := make([]rune, length)
		for i := range word {
			word[i] = letter()
		}
		if !taken[string(word)] {
			words, taken[string(word)] = append(words, string(word)), true
		}
	}
	return words
}

// zipf returns a rank below count, with an exponent of 1.
func zipf(random *rand.Rand, count int) int {
	return int(math.Pow(float64(count), random.Float64())) - 1
}
