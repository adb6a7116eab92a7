package demo

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"example.com/garnish/internal/base/wait"
)

const (
	editPause = 15 * time.Second

	firstRules = `- {id: large-order, when: total > 200, set: {review: "true"}}
- {id: gold-customer, when: customer.tier == "gold", set: {discount: "0.1"}}
- {id: unknown-product, when: product == nil}
`
	addedRule  = `- {id: bulk-to-japan, when: quantity >= 4 && customer.country == "JP"}` + "\n"
	brokenRule = `- {id: weekend-sale, when: total > > 20}` + "\n"
)

// edits go round for as long as the demo runs.
var edits = []struct{ news, rules string }{
	{"someone adds the rule bulk-to-japan", firstRules + addedRule},
	{"someone saves a rule with a typo, which will be refused", firstRules + addedRule + brokenRule},
	{"the typo is taken out", firstRules + addedRule},
	{"someone removes the rule bulk-to-japan", firstRules},
}

func (s *Shop) editRules(ctx context.Context, log *slog.Logger) error {
	for turn := 0; wait.For(ctx, editPause); turn++ {
		edit := edits[turn%len(edits)]
		log.Info("demo: " + edit.news)
		if err := s.writeRules(edit.rules); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shop) writeRules(rules string) error {
	path := filepath.Join(s.dir, "rules.yaml")
	if err := os.WriteFile(path+".new", []byte(rules), 0o666); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
