package demo

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

func TestCustomersComeLateAndStayFew(t *testing.T) {
	var shop traffic
	ordered, known, late := map[string]bool{}, map[string]bool{}, 0
	shop.tick = (newcomerIDs - 20) * newcomerTicks // so that the IDs go round
	for range 40 * newcomerTicks {
		for _, record := range shop.next() {
			key := string(record.Key)
			if record.Topic == ordersTopic {
				ordered[key] = true
			} else if known[key] = true; ordered[key] && record.Value != nil {
				late++
			}
		}
	}
	if late == 0 || len(shop.late) > 8*ticksPerSecond/newcomerTicks+1 || !known[newcomerID(0)] || known[regularID(regulars+newcomerIDs)] {
		t.Errorf("%d rows came late, %d are to come, and there were rows for %v", late, len(shop.late), known)
	}
}

func TestTrimmingBoundsTheBroker(t *testing.T) {
	s, err := Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var (
		shop traffic
		ends kadm.ListedOffsets
	)
	for range 20 {
		if err := s.client.ProduceSync(t.Context(), shop.next()...).FirstErr(); err != nil {
			t.Fatal(err)
		}
		if ends, err = s.trim(t.Context(), ends); err != nil {
			t.Fatal(err)
		}
	}
	for _, p := range s.broker.PartitionInfos(ordersTopic) {
		if kept := p.HighWatermark - p.LogStartOffset; p.LogStartOffset == 0 || kept > keptRecords+100 {
			t.Errorf("partition %d keeps %d of %d records", p.Partition, kept, p.HighWatermark)
		}
	}
}
