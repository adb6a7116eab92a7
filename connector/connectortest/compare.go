package connectortest

import "fmt"

// compare returns an error unless got has each event of want once, and no other, in any order.
func compare(got, want []Event) error {
	counts := tally(got)
	wanted := tally(want)
	for _, event := range got {
		if wanted[event] == 0 {
			return fmt.Errorf("event %s should not be there", event.JSON())
		}
		if counts[event] > 1 {
			return fmt.Errorf("event %s is there %d times", event.JSON(), counts[event])
		}
	}
	return includes(got, want)
}

// includes returns an error unless got has each event of want.
func includes(got, want []Event) error {
	counts := tally(got)
	for _, event := range want {
		if counts[event] == 0 {
			return fmt.Errorf("event %s is missing", event.JSON())
		}
	}
	return nil
}

func tally(events []Event) map[Event]int {
	counts := make(map[Event]int, len(events))
	for _, event := range events {
		counts[event]++
	}
	return counts
}
