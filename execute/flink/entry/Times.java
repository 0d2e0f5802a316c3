package pipeplan;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.IsoFields;
import java.util.Map;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.functions.ScalarFunction;

/** Functions of time. A timestamp is microseconds since 1970, and a date is days. */
public final class Times {
    static final long SECOND = 1_000_000, DAY = 86_400 * SECOND, FIRST = -719_162 * DAY, LAST = 2_932_897 * DAY - 1;
    private static final Map<String, Long> LENGTHS = Map.of("second", SECOND, "minute", 60 * SECOND, "hour", 3600 * SECOND);
    private static final Map<String, Integer> MONTHS = Map.of("month", 1, "quarter", 3, "year", 12);

    static Long checked(int step, long micros) {
        return micros < FIRST || micros > LAST ? Fallible.<Long>fail(step, "overflow") : Long.valueOf(micros);
    }

    static ZoneId zone(String name) {
        return name.isEmpty() ? ZoneOffset.UTC : ZoneId.of(name);
    }

    static ZonedDateTime local(long micros, ZoneId zone) {
        return Instant.ofEpochSecond(Math.floorDiv(micros, SECOND), Math.floorMod(micros, SECOND) * 1000).atZone(zone);
    }

    /** The start of the unit of time that holds t, and its number among such units. */
    private static long[] period(String unit, long t, ZoneId zone) {
        ZonedDateTime local = local(t, zone);
        Long length = LENGTHS.get(unit);
        if (length != null) {
            long start = t - Math.floorMod(t + local.getOffset().getTotalSeconds() * SECOND, length);
            return new long[] {start, Math.floorDiv(start, length)};
        }
        LocalDate date = local.toLocalDate();
        long number = date.toEpochDay();
        Integer months = MONTHS.get(unit);
        if (months != null) {
            number = Math.floorDiv(date.getYear() * 12 + date.getMonthValue() - 1, months);
            date = LocalDate.of(0, 1, 1).plusMonths(number * months);
        } else if (unit.equals("week")) {
            date = date.with(DayOfWeek.MONDAY);
            number = Math.floorDiv(date.toEpochDay(), 7);
        }
        return new long[] {date.atStartOfDay(zone).toEpochSecond() * SECOND, number};
    }

    /** Moves t by n units. A reading that the clocks show twice is the first, and one that they skip is by the offset before. */
    private static Long add(int step, String unit, long n, long t, ZoneId zone) {
        if (Math.abs((double) n) * LENGTHS.getOrDefault(unit, DAY) > LAST - FIRST + DAY) {
            return Fallible.fail(step, "overflow");
        }
        if (n == 0 || LENGTHS.containsKey(unit)) {
            return checked(step, t + n * LENGTHS.getOrDefault(unit, 0L));
        }
        LocalDateTime clock = local(t, zone).toLocalDateTime();
        clock = MONTHS.containsKey(unit) ? clock.plusMonths(n * MONTHS.get(unit)) : clock.plusDays(unit.equals("week") ? 7 * n : n);
        if (clock.getYear() < 0 || clock.getYear() > 10_000) {
            return Fallible.fail(step, "overflow");
        }
        return checked(step, clock.atZone(zone).toEpochSecond() * SECOND + clock.getNano() / 1000);
    }

    /** Converts between a time and a count of units, each of some nanoseconds. It rounds down. */
    public static final class Epoch extends Fallible {
        public Long eval(Integer step, String op, Long n, Long nanos) {
            if (n == null) {
                return null;
            }
            BigDecimal x = BigDecimal.valueOf(n), micros = BigDecimal.valueOf(nanos, 3);
            switch (op) {
                case "to_epoch": return Numbers.fit(step, x.divide(micros, 0, RoundingMode.FLOOR), 0, 0);
                case "from_epoch": return checked(step, Numbers.fit(step, x.multiply(micros).setScale(0, RoundingMode.FLOOR), 0, 0));
                default: throw new UnsupportedOperationException(op);
            }
        }
    }

    public static final class Calendar extends Fallible {
        public Long eval(Integer step, String op, String unit, String zoneName, Long t, Long u) {
            if (t == null || u == null) {
                return null;
            }
            ZoneId zone = zone(zoneName);
            switch (op) {
                case "shift": return checked(step, t + u);
                case "year": return (long) local(t, zone).getYear();
                case "month": return (long) local(t, zone).getMonthValue();
                case "day": return (long) local(t, zone).getDayOfMonth();
                case "hour": return (long) local(t, zone).getHour();
                case "minute": return (long) local(t, zone).getMinute();
                case "second": return (long) local(t, zone).getSecond();
                case "quarter": return local(t, zone).getLong(IsoFields.QUARTER_OF_YEAR);
                case "week": return local(t, zone).getLong(IsoFields.WEEK_OF_WEEK_BASED_YEAR);
                case "isodow": return (long) local(t, zone).getDayOfWeek().getValue();
                case "date_add": return add(step, unit, t, u, zone);
                case "date": return checked(step, local(t, zone).toLocalDate().toEpochDay() * DAY) / DAY;
                case "date_trunc": return checked(step, period(unit, t, zone)[0]);
                case "date_diff": return period(unit, u, zone)[1] - period(unit, t, zone)[1];
                default: throw new UnsupportedOperationException(op);
            }
        }
    }

    /** The count that a rowtime holds, which is not one of real milliseconds. */
    public static final class Ticks extends ScalarFunction {
        public Long eval(@DataTypeHint(value = "TIMESTAMP(3)", bridgedTo = TimestampData.class) TimestampData t) {
            return t.getMillisecond();
        }
    }
}
