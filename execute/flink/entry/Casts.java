package pipeplan;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.regex.Matcher;
import org.apache.flink.table.functions.ScalarFunction;

/** Conversions. The caller gives the form that text must have, as a pattern. */
public final class Casts {
    /** Hides a condition from the planner, which would move it behind one that it guards. */
    public static final class Guard extends Fallible {
        public Boolean eval(Boolean holds) {
            return holds;
        }
    }

    public static final class Format extends ScalarFunction {
        public String eval(String kind, Long n, Integer scale) {
            if (n == null) {
                return null;
            }
            switch (kind) {
                case "bool": return Boolean.toString(n != 0);
                case "date": return LocalDate.ofEpochDay(n).toString();
                case "timestamp": return DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(Times.local(n, ZoneOffset.UTC));
                default: return BigDecimal.valueOf(n, scale).toPlainString();
            }
        }
    }

    /** The fewest digits that read back as the float. Java's own text has more at times. */
    public static final class FormatFloat extends ScalarFunction {
        public String eval(Double x) {
            return x == null ? null : text(x);
        }

        static String text(double x) {
            if (x == 0 || !Double.isFinite(x)) {
                return Double.toString(x);
            }
            BigDecimal shortest = shortest(x);
            if (Math.abs(x) >= 1e-6 && Math.abs(x) < 1e21) {
                return shortest.setScale(Math.max(shortest.scale(), 1)).toPlainString();
            }
            int exponent = shortest.precision() - shortest.scale() - 1;
            return shortest.scaleByPowerOfTen(-exponent).toPlainString() + (exponent < 0 ? "e-" : "e+") + (Math.abs(exponent) < 10 ? "0" : "") + Math.abs(exponent);
        }

        private static BigDecimal shortest(double x) {
            BigDecimal exact = new BigDecimal(x);
            for (int digits = 1; ; digits++) {
                for (RoundingMode mode : new RoundingMode[] {RoundingMode.HALF_EVEN, RoundingMode.UP}) {
                    BigDecimal rounded = exact.round(new MathContext(digits, mode));
                    if (Double.parseDouble(rounded.toString()) == x) {
                        return rounded.stripTrailingZeros();
                    }
                }
            }
        }
    }

    public static final class Cut extends Fallible {
        public Long eval(Integer step, Double x) {
            if (x == null) {
                return null;
            }
            return x >= -0x1p63 && x < 0x1p63 ? Long.valueOf(x.longValue()) : Fallible.<Long>fail(step, "a value cannot be cast to int64");
        }
    }

    /** The form's one group holds the name of a float that is not finite. */
    public static final class ParseFloat extends Fallible {
        public Double eval(Integer step, String form, String text) {
            if (text == null) {
                return null;
            }
            Matcher m = match(form, Texts.trim(text));
            if (m.matches() && m.group(1) != null) {
                return m.group().equalsIgnoreCase("nan") ? Double.NaN : m.group().startsWith("-") ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY;
            }
            if (m.matches() && Double.isFinite(Double.parseDouble(m.group()))) {
                return Double.parseDouble(m.group());
            }
            return fail(step, "a value cannot be cast to float64");
        }
    }

    public static final class Parse extends Fallible {
        public Long eval(Integer step, String kind, String form, String text, Integer precision, Integer scale) {
            if (text == null) {
                return null;
            }
            Matcher m = match(form, Texts.trim(text));
            Long n;
            try {
                n = m.matches() ? read(kind, m, precision, scale) : null;
            } catch (NumberFormatException | DateTimeException quotesTheText) {
                n = null;
            }
            return n != null ? n : Fallible.<Long>fail(step, "a value cannot be cast to " + kind);
        }

        private static Long read(String kind, Matcher m, int precision, int scale) {
            switch (kind) {
                case "bool": return m.group().length() == "true".length() ? 1L : 0L;
                case "date": return LocalDate.parse(m.group()).toEpochDay();
                case "timestamp":
                    long east = ("-".equals(m.group(6)) ? -60 : 60) * (number(m, 7) * 60 + number(m, 8));
                    long seconds = number(m, 2) * 3600 + number(m, 3) * 60 + number(m, 4) - east;
                    long micros = m.group(5) == null ? 0 : Long.parseLong((m.group(5) + "00000").substring(0, 6));
                    return Times.checked(-1, LocalDate.parse(m.group(1)).toEpochDay() * Times.DAY + seconds * Times.SECOND + micros);
                default: // A vast exponent must not be written out.
                    double size = Math.abs(Double.parseDouble(m.group()));
                    return size > 1e20 ? null : Numbers.fit(-1, size < 1e-20 ? BigDecimal.ZERO : new BigDecimal(m.group()), precision, scale);
            }
        }

        private static long number(Matcher m, int group) {
            return m.group(group) == null ? 0 : Long.parseLong(m.group(group));
        }
    }
}
