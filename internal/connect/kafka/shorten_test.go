package kafka_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/record"
)

func TestF22AReportIsShortenedToFit(t *testing.T) {
	const limit = 2002
	long := strings.Repeat("x", 5000)
	for name, c := range map[string]struct {
		raw, err, key, wantKey string
		truncated              bool
	}{
		"fits":      {"{", "bad", "k", "k", false},
		"text":      {strings.Repeat("€", 5000), "bad", "k", "k", true},
		"escapes":   {strings.Repeat("\x01", 500), "bad", "k", "k", true},
		"binary":    {strings.Repeat("\xff", 5000), "bad", "k", "k", true},
		"the error": {"{", long, "k", "k", true},
		"the key":   {"{", "bad", long, "", true},
	} {
		t.Run(name, func(t *testing.T) {
			layout := new(event.Layout)
			output, _ := record.NewOutput(&config.Output{Topic: "errors"}, layout) // it has no expression to be wrong
			encoder, e := kafka.NewEncoder(output, kafka.Target{MaxRecordBytes: limit}), event.NewBatch(layout).Add()
			e.Fate, e.Message = event.Failed, &event.Message{Key: []byte(c.key)}
			if err := e.Load(intake.Rejection{Source: "in", Err: errors.New(c.err), Raw: []byte(c.raw)}.JSON(nil)); err != nil {
				t.Fatal(err)
			}
			data, err := encoder.Append(nil, e)
			if err != nil {
				t.Fatal(err)
			}
			var got struct {
				Source, Raw, Error string
				Base64             string `json:"raw_base64"`
				Truncated          bool
			}
			records, _ := kafka.Records("errors", data)
			record := records[0]
			if err := json.Unmarshal(record.Value, &got); err != nil {
				t.Fatal(err)
			}
			raw, err := base64.StdEncoding.DecodeString(got.Base64)
			raw = append(raw, got.Raw...)
			if err != nil || len(raw) == 0 || !bytes.HasPrefix([]byte(c.raw), raw) || len(data) > limit ||
				got.Source != "in" || got.Error == "" || got.Truncated != c.truncated || string(record.Key) != c.wantKey {
				t.Errorf("got key %q and %s", record.Key, record.Value)
			}
		})
	}
}
