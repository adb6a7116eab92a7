package config

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/connector"
)

type ledgerSettings struct {
	Account  string
	Password string
	PageSize int           `default:"100"`
	Every    time.Duration `default:"5m"`
}

func loaderWith(built *ledgerSettings) Loader {
	newLedger := func(settings ledgerSettings) (connector.Source, error) {
		*built = settings
		if settings.Account == "" {
			return nil, errors.New("account is needed")
		}
		return connector.FromSeq(slices.Values([]int{})), nil
	}
	return Loader{Connectors: connector.Registry{
		Sources:   connector.Sources{"ledger": connector.WithSettings(newLedger), "feed": connector.Fixed(connector.FromChannel(make(chan int)))},
		Sinks:     connector.Sinks{"results": connector.Fixed(connector.ToChannel(make(chan int)))},
		Functions: connector.Functions{"twice": connector.Func1(func(n int) (int, error) { return 2 * n, nil })},
	}}
}

func TestAConnectorGetsItsSettings(t *testing.T) {
	var built ledgerSettings
	const text = "inputs: {in: {use: ledger, with: {account: acme, page_size: 7}}}\nsteps: [filter: twice(n) > 2]"
	p, err := loaderWith(&built).Parse([]byte(text), "p.yaml")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, built, ledgerSettings{Account: "acme", PageSize: 7, Every: 5 * time.Minute})
	equal(t, CustomSource(&p.Inputs[0].Source) != nil, true)
	equal(t, Live(p), false)
}

func TestMistakesWithConnectorsAreReported(t *testing.T) {
	const input = "inputs: {in: {use: feed}}\n"
	for text, want := range map[string]string{
		"inputs: {in: {use: leger}}":                                  `p.yaml:1:20: there is no source "leger"`,
		"inputs: {in: {use: ledger}}":                                 "source ledger: account is needed",
		"inputs: {in: {use: ledger, with: {acount: a}}}":              `"acount"`,
		"inputs: {in: {use: ledger, with: {account: a, every: x}}}":   "p.yaml:1:54: ",
		"inputs: {in: {use: ledger, with: {account: a}, follow: on}}": "follow needs a live source",
		"inputs: {in: {use: feed, format: csv}}":                      "format does not apply beside use",
		input + "tables: {t: {use: feed, key: id}}":                   "a table may have to be read again",
		input + "tables: {t: {use: ledger, key: id, on_demand: on}}":  "on_demand needs a fetcher",
		input + "outputs: {out: {use: results, file: a.jsonl}}":       "has both file and use",
		input + "steps: [filter: twice() > 2]":                        "twice",
	} {
		_, err := loaderWith(new(ledgerSettings)).Parse([]byte(text), "p.yaml")
		problems, _ := errors.AsType[Problems](err)
		if len(problems) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v\nwant  %s", text, err, want)
		}
	}
}

func TestANewPasswordKeepsAConnectorsIdentity(t *testing.T) {
	identity := func(account, password string) string {
		return CustomIdentity("ledger", With{"account": account, "password": password})
	}
	equal(t, identity("acme", "old-secret"), identity("acme", "new-secret"))
	equal(t, identity("acme", "old-secret") == identity("other", "old-secret"), false)
}
