package sqlgen

import (
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// instant makes microseconds a timestamp, and fails outside our years.
func (g *spark) instant(micros string) string {
	return g.with([]string{micros}, "IF(%[1]s < %[2]dL OR %[1]s > %[3]dL, %[4]s, timestamp_micros(%[1]s))",
		int64(value.MinTimestamp), int64(value.MaxTimestamp), g.raise("overflow"))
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

// timePart is a function that Spark has under the same name.
func timePart(_ *spark, e *expr.Expr, args []string) string {
	return "CAST(" + e.Name + "(" + clock(args[0], e.Zone) + ") AS BIGINT)"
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

// period returns the start of the unit of time that holds t, and its number among such units.
func (g *spark) period(unit, t, zone string) (start, number string) {
	unit, local := strings.ToLower(unit), clock(t, zone)
	count := func(n string, length int64) string {
		return fmt.Sprintf("((%[1]s - pmod(%[1]s, %[2]dL)) DIV %[2]dL)", n, length)
	}
	if length, short := map[string]int64{"second": 1e6, "minute": 60e6, "hour": 3600e6}[unit]; short {
		micros := fmt.Sprintf("(unix_micros(%s) - pmod(unix_micros(%s), %dL))", t, local, length)
		return g.instant(micros), count(micros, length)
	}
	midnight := fmt.Sprintf("unix_micros(date_trunc(%s, %s))", sparkText(unit), local)
	if months, long := map[string]int64{"month": 1, "quarter": 3, "year": 12}[unit]; long {
		return g.dawn(midnight, zone), count(fmt.Sprintf("(year(%[1]s) * 12L + month(%[1]s) - 1)", local), months)
	}
	return g.dawn(midnight, zone), count(midnight, map[string]int64{"day": 1, "week": 7}[unit]*value.MicrosPerDay)
}
