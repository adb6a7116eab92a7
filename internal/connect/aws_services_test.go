//go:build services

package connect_test

import (
	"crypto/rand"
	"fmt"
	"testing"

	"example.com/garnish/connector"
	"example.com/garnish/connector/connectortest"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/connect/kinesis"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/testkit/awstest"
)

func objectSource(t *testing.T, follow bool) connectortest.Source {
	folder := awstest.Folder(t)
	awstest.Put(t, folder+"/empty.jsonl", "")
	added := 0
	return connectortest.Source{
		New: func() connector.Source {
			opened := chunked{file.New(config.Source{File: folder + "/*.jsonl", Follow: follow}, file.Options{Eager: true})}
			if follow {
				return liveChunked{opened}
			}
			return opened
		},
		Add: func(events []connectortest.Event) {
			for _, part := range [][]connectortest.Event{events[:5], events[5:]} {
				added++
				awstest.Put(t, fmt.Sprintf("%s/%03d.jsonl", folder, added), string(lines(part)))
			}
		},
	}
}

func TestObjectsKeepTheContractOfASource(t *testing.T) {
	t.Parallel()
	connectortest.TestSource(t, func(t *testing.T) connectortest.Source { return objectSource(t, false) })
}

func TestFollowedObjectsKeepTheContractOfASource(t *testing.T) {
	t.Parallel()
	connectortest.TestSource(t, func(t *testing.T) connectortest.Source { return objectSource(t, true) })
}

func TestAKinesisStreamKeepsTheContractOfASource(t *testing.T) {
	t.Parallel()
	connectortest.TestSource(t, func(t *testing.T) connectortest.Source {
		name := rand.Text()
		awstest.CreateStream(t, name, 2)
		return connectortest.Source{
			New: func() connector.Source {
				stream, err := kinesis.New(config.Kinesis{Stream: name}, event.MinTime)
				check(t, err)
				return stream
			},
			Add: func(events []connectortest.Event) {
				var records []awstest.Record
				for _, e := range events {
					records = append(records, awstest.Record{Key: e.Key, Data: string(e.JSON())})
				}
				awstest.PutRecords(t, name, records...)
			},
		}
	})
}
