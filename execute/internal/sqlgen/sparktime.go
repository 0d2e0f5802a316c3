package sqlgen

import (
	"fmt"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// instant makes microseconds a timestamp, and fails outside our years.
func (g *spark) instant(micros string) string {
	return g.with([]string{micros}, "IF(%[1]s < %[2]dL OR %[1]s > %[3]dL, %[4]s, timestamp_micros(%[1]s))",
		int64(value.MinTimestamp), int64(value.MaxTimestamp), g.raise("overflow"))
}

// tryInstant gives NULL there.
func (g *spark) tryInstant(micros string) string {
	const format = "IF(%[1]s BETWEEN %[2]dL AND %[3]dL, timestamp_micros(%[1]s), NULL)"
	return g.with([]string{micros}, format, int64(value.MinTimestamp), int64(value.MaxTimestamp))
}

// clock returns the timestamp at which clocks in UTC show what a zone's show at t.
func clock(t, zone string) string {
	if zone == "" {
		return t
	}
	return "from_utc_timestamp(" + t + ", " + sparkText(zone) + ")"
}

// dawn returns the timestamp at which a zone's clocks first show some microseconds.
func (g *spark) dawn(micros, zone string) string {
	if zone != "" {
		micros = "unix_micros(to_utc_timestamp(timestamp_micros(" + micros + "), " + sparkText(zone) + "))"
	}
	return g.instant(micros)
}

func (g *spark) shift(e *expr.Expr, args []string) string {
	return g.instant(fmt.Sprintf("(unix_micros(%s) + %dL)", args[0], e.Value.Int))
}

// timePart is a number that Spark finds by a format.
func timePart(format string) sparkFunction {
	return func(_ *spark, e *expr.Expr, args []string) string {
		return "CAST(" + fmt.Sprintf(format, clock(args[0], e.Zone)) + " AS BIGINT)"
	}
}

func (g *spark) date(e *expr.Expr, args []string) string {
	return "CAST(" + g.instant("unix_micros("+clock(args[0], e.Zone)+")") + " AS DATE)"
}

func (g *spark) dateTrunc(e *expr.Expr, args []string) string {
	return g.let(args[1:2], func(a []string) string {
		start, _ := g.period(constantText(e, 0), a[0], e.Zone)
		return start
	})
}

func (g *spark) dateDiff(e *expr.Expr, args []string) string {
	return g.let(args[1:3], func(a []string) string {
		_, from := g.period(constantText(e, 0), a[0], e.Zone)
		_, to := g.period(constantText(e, 0), a[1], e.Zone)
		return "(" + to + " - " + from + ")"
	})
}

// The units of the calendar, by what they are counted in.
var (
	clockUnits = map[string]int64{"second": 1e6, "minute": 60e6, "hour": 3600e6} // microseconds
	dayUnits   = map[string]int64{"day": 1, "week": 7}
	monthUnits = map[string]int64{"month": 1, "quarter": 3, "year": 12}
)

// floorDiv divides, and rounds down.
func floorDiv(n string, by int64) string {
	return fmt.Sprintf("(%[1]s DIV %[2]dL - IF(%[1]s %% %[2]dL < 0, 1, 0))", n, by)
}

// period returns the start of the unit of time that holds t, and its number among such units.
func (g *spark) period(unit, t, zone string) (start, number string) {
	unit, local := strings.ToLower(unit), clock(t, zone)
	if length, short := clockUnits[unit]; short {
		micros := fmt.Sprintf("(unix_micros(%s) - pmod(unix_micros(%s), %dL))", t, local, length)
		return g.instant(micros), floorDiv(micros, length)
	}
	midnight := fmt.Sprintf("unix_micros(date_trunc(%s, %s))", sparkText(unit), local)
	if months, long := monthUnits[unit]; long {
		return g.dawn(midnight, zone), floorDiv(fmt.Sprintf("(year(%[1]s) * 12L + month(%[1]s) - 1)", local), months)
	}
	return g.dawn(midnight, zone), floorDiv(midnight, dayUnits[unit]*value.MicrosPerDay)
}

// addUnits moves a reading of the clocks by n units of a day or more.
func addUnits(unit, n, t string) string {
	if months, long := monthUnits[unit]; long {
		return fmt.Sprintf("timestampadd(MONTH, CAST(%s * %d AS INT), %s)", n, months, t)
	}
	return fmt.Sprintf("timestampadd(DAY, CAST(%s * %d AS INT), %s)", n, dayUnits[unit], t)
}

func (g *spark) dateAdd(e *expr.Expr, args []string) string {
	unit := strings.ToLower(constantText(e, 0))
	shortest := clockUnits[unit] + (dayUnits[unit]+28*monthUnits[unit])*value.MicrosPerDay
	most := (value.MaxTimestamp - value.MinTimestamp) / shortest
	return g.let(args[1:3], func(a []string) string {
		n, t := a[0], a[1]
		moved := g.instant(fmt.Sprintf("(unix_micros(%s) + %s * %dL)", t, n, shortest))
		if !expr.IsClockUnit(unit) {
			moved = g.dawn("unix_micros("+addUnits(unit, n, clock(t, e.Zone))+")", e.Zone)
		}
		return fmt.Sprintf("(CASE WHEN %s THEN NULL WHEN %s = 0 THEN %s WHEN %[2]s BETWEEN -%[4]dL AND %[4]dL THEN %s ELSE %s END)",
			anyNull(a), n, t, most, moved, g.raise("overflow"))
	})
}

// rescaled converts a count of one unit to a count of another. Each is given in nanoseconds.
func (g *spark) rescaled(n string, from, to int64) string {
	return g.let([]string{n}, func(a []string) string {
		if from <= to {
			return floorDiv(a[0], to/from)
		}
		return g.sure("overflow", fmt.Sprintf("try_multiply(%s, %dL)", a[0], from/to), a[0])
	})
}

func epochUnit(e *expr.Expr) int64 { return expr.EpochUnits()[strings.ToLower(constantText(e, 1))] }

func (g *spark) fromEpoch(e *expr.Expr, args []string) string {
	return g.instant(g.rescaled(args[0], epochUnit(e), int64(time.Microsecond)))
}

func (g *spark) toEpoch(e *expr.Expr, args []string) string {
	return g.rescaled("unix_micros("+args[0]+")", int64(time.Microsecond), epochUnit(e))
}
