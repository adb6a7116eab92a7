package eventtime

import "testing"

func TestExcelDaysAreLocalTimes(t *testing.T) {
	p := timeParser(t, "excel", "Europe/Berlin")
	got, err := p.Parse([]byte(`45292.3958333333`))
	if text := string(got.AppendRFC3339(nil)); err != nil || text != "2024-01-01T08:30:00Z" {
		t.Errorf("got %s, %v", text, err)
	}
	if _, err := p.Parse([]byte(`1706736600`)); err == nil {
		t.Error("seconds were taken for days")
	}
}
