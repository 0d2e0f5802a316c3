package pipeplan;

import java.util.Comparator;

/** Greatest and least, which skip NULLs where Flink's own give NULL. The direction is 1 for the greatest and -1 for the least. */
public final class Extremes {
    /** Of values that tie, it gives the first. */
    private static <T> T pick(int direction, T[] values, Comparator<T> order) {
        T best = null;
        for (T value : values) {
            if (best == null || value != null && Integer.signum(order.compare(value, best)) == direction) {
                best = value;
            }
        }
        return best;
    }

    public static final class ExtremeNumber extends Fallible {
        public Long eval(Integer direction, Long... values) {
            return pick(direction, values, Long::compare);
        }
    }

    public static final class ExtremeFloat extends Fallible {
        public Double eval(Integer direction, Double... values) {
            return pick(direction, values, (a, b) -> Double.compare(a + 0.0, b + 0.0)); // So -0 ties with 0.
        }
    }

    public static final class ExtremeText extends Fallible {
        public String eval(Integer direction, String... values) {
            return pick(direction, values, Texts::compare);
        }
    }
}
