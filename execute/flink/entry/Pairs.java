package pipeplan;

import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Objects;
import org.apache.flink.table.functions.ScalarFunction;

/** Two values as one text that orders as they do, for the aggregates of two arguments. */
public final class Pairs {
    /** Hex digits that order as the value does. Any character below '0' can end them. */
    public static final class Sortable extends ScalarFunction {
        public String eval(Long x) {
            return x == null ? null : String.format("%016x", x ^ Long.MIN_VALUE);
        }

        public String eval(String s) {
            if (s == null) {
                return null;
            }
            StringBuilder hex = new StringBuilder();
            for (byte b : s.getBytes(StandardCharsets.UTF_8)) {
                hex.append(Character.forDigit(b >> 4 & 15, 16)).append(Character.forDigit(b & 15, 16));
            }
            return hex.toString();
        }
    }

    /** A pair is the first's digits, '.', and then '=' and the second's digits, or one other character for NULL. */
    private static String second(String pair) {
        int at = pair == null ? -1 : pair.indexOf('=');
        return at < 0 ? null : pair.substring(at + 1);
    }

    private static long number(String digits) {
        return Long.parseUnsignedLong(digits, 16) ^ Long.MIN_VALUE;
    }

    public static final class SecondNumber extends ScalarFunction {
        public Long eval(String pair) {
            return second(pair) == null ? null : number(second(pair));
        }
    }

    public static final class SecondText extends ScalarFunction {
        public String eval(String pair) {
            if (second(pair) == null) {
                return null;
            }
            byte[] bytes = new BigInteger("01" + second(pair), 16).toByteArray(); // The 1 keeps any zeros that lead.
            return new String(bytes, 1, bytes.length - 1, StandardCharsets.UTF_8);
        }
    }

    /** Takes pairs of the ranks of floats. */
    public static final class Correlation extends Fallible {
        public Double eval(String[] all) {
            String[] pairs = all == null ? new String[0] : Arrays.stream(all).filter(Objects::nonNull).sorted().toArray(String[]::new);
            if (pairs.length < 2) {
                return null;
            }
            double[] xs = Numbers.centred(Arrays.stream(pairs).mapToDouble(p -> Numbers.unrank(number(p.substring(0, 16)))).toArray());
            double[] ys = Numbers.centred(Arrays.stream(pairs).mapToDouble(p -> Numbers.unrank(number(second(p)))).toArray());
            double xx = Numbers.products(xs, xs), yy = Numbers.products(ys, ys);
            if (Double.isNaN(xx + yy)) {
                return Double.NaN;
            }
            return xx == 0 || yy == 0 ? null : Math.max(-1, Math.min(1, Numbers.products(xs, ys) / Math.sqrt(xx) / Math.sqrt(yy)));
        }
    }
}
