package connector_test

import (
	"testing"

	"example.com/garnish/connector"
)

func TestAnErrorNeedsNoCause(t *testing.T) {
	for _, err := range []error{&connector.OutageError{}, &connector.KeyError{}} {
		if err.Error() == "" {
			t.Errorf("%T says nothing", err)
		}
	}
}
