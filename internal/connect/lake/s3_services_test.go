//go:build services

package lake

import (
	"errors"
	"testing"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/s3"
	"example.com/garnish/internal/data/partition"
	"example.com/garnish/internal/testkit/awstest"
)

func inS3(t *testing.T, path string) (*partition.Pattern, Store) {
	pattern, err := partition.Parse(awstest.Folder(t)+"/"+path, 0)
	must(t, err)
	client, err := s3.New(config.S3{Endpoint: awstest.S3(t)})
	must(t, err)
	store, err := S3(client, pattern)
	must(t, err)
	return pattern, store
}

func TestConformanceInS3(t *testing.T)                    { testConformance(t, inS3, "text={text}/part.parquet") }
func TestCrashesDoubleNothingInS3(t *testing.T)           { testCrashes(t, inS3) }
func TestAStalledZombiePublishesNothingInS3(t *testing.T) { testStalledZombie(t, inS3) }
func TestARerunReplacesOrIsRefusedInS3(t *testing.T)      { testReruns(t, inS3) }

func TestAnUploadThatHasExpiredIsNotTakenForPublished(t *testing.T) {
	r := newRig(t, inS3, "part.jsonl")
	shipment := shipmentOf(1, "{}\n")
	if err := r.dyingAfter(1).deliver(shipment); !errors.Is(err, errCrash) {
		t.Fatalf("got %v", err)
	}
	ledger := newLedger(r.Store, r.Pattern)
	decided, err := ledger.find(t.Context(), idOf(shipment))
	must(t, err)
	decided.Written = decided.Written.Add(-soonestExpiry)
	must(t, ledger.write(t.Context(), decided.name, decided, true))
	must(t, r.Store.discard(t.Context(), decided.Drafts[0]))
	if err := r.deliver(shipment); !errors.Is(err, errExpired) {
		t.Fatalf("got %v", err)
	}
	must(t, r.Store.remove(t.Context(), decided.name))
	must(t, r.deliver(shipment))
	r.expect("{}")
}
