package calendar

import (
	"testing"
	"time"
	_ "time/tzdata"
)

// On Lord Howe Island the clocks go from 02:00 to 02:30, so from 01:45 to 03:10 two hours begin.
func TestHoursAreCountedAcrossAChangeOfHalfOfOne(t *testing.T) {
	zone, err := Load("Australia/Lord_Howe")
	if err != nil {
		t.Fatal(err)
	}
	from, to := time.Date(2026, 10, 3, 15, 15, 0, 0, time.UTC).UnixMicro(), time.Date(2026, 10, 3, 16, 10, 0, 0, time.UTC).UnixMicro()
	hour := zone.Unit("hour")
	if forth, back := hour.Between(from, to), hour.Between(to, from); forth != 2 || back != -2 {
		t.Errorf("got %d and %d, want 2 and -2", forth, back)
	}
}
