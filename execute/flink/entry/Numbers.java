package pipeplan;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.functions.ScalarFunction;

/** Arithmetic. A decimal is its digits and a scale, and an int64 has the precision 0. */
public final class Numbers {
    /** The digits of x in an exact type, with halves rounded away from zero. */
    static BigInteger digits(int step, BigDecimal x, int precision, int scale) {
        BigInteger n = x.setScale(scale, RoundingMode.HALF_UP).unscaledValue();
        if (precision == 0 ? n.bitLength() > 63 : n.abs().compareTo(BigInteger.TEN.pow(precision)) >= 0) {
            return Fallible.fail(step, "overflow");
        }
        return n;
    }

    static Long fit(int step, BigDecimal x, int precision, int scale) {
        BigInteger n = digits(step, x, precision, scale);
        return n == null ? null : n.longValue();
    }

    /** Only a quotient is rounded to the scale here. */
    static BigDecimal compute(int step, String op, BigDecimal x, BigDecimal y, int scale) {
        if (y.signum() == 0 && (op.equals("%") || op.equals("divide"))) {
            return Fallible.fail(step, "division by zero");
        }
        switch (op) {
            case "compare": return BigDecimal.valueOf(x.compareTo(y));
            case "+": return x.add(y);
            case "-": return x.subtract(y);
            case "*": return x.multiply(y);
            case "%": return x.remainder(y);
            case "divide": return x.divide(y, scale, RoundingMode.HALF_UP);
            case "neg": return x.negate();
            case "abs": return x.abs();
            case "sign": return BigDecimal.valueOf(x.signum());
            case "floor": return x.setScale(0, RoundingMode.FLOOR);
            case "ceil": return x.setScale(0, RoundingMode.CEILING);
            case "cut": case "trunc": return x.setScale(0, RoundingMode.DOWN);
            case "round": return x;
            default: throw new UnsupportedOperationException(op);
        }
    }

    public static final class Exact extends Fallible {
        public Long eval(Integer step, String op, Long a, Integer aScale, Long b, Integer bScale, Integer precision, Integer scale) {
            if (a == null || b == null) {
                return null;
            }
            return fit(step, compute(step, op, BigDecimal.valueOf(a, aScale), BigDecimal.valueOf(b, bScale), scale), precision, scale);
        }
    }

    public static final class Inexact extends Fallible {
        public Double eval(Integer step, String op, Double a, Double b) {
            if (a == null || b == null) {
                return null;
            }
            if (b == 0 && (op.equals("/") || op.equals("%"))) {
                return fail(step, "division by zero");
            }
            double result;
            switch (op) {
                case "+": result = a + b; break;
                case "-": result = a - b; break;
                case "*": result = a * b; break;
                case "/": result = a / b; break;
                case "%": return a % b;
                case "neg": return -a;
                case "abs": return Math.abs(a);
                case "floor": return Math.floor(a);
                case "ceil": return Math.ceil(a);
                case "round": return round(a, Math.pow(10, b));
                case "trunc": return a < 0 ? Math.ceil(a) : Math.floor(a);
                case "exp": return StrictMath.exp(a);
                case "power": // Java gives NaN where IEEE 754 gives 1.
                    return a == 1 || a == -1 && b.isInfinite() ? 1 : StrictMath.pow(a, b);
                case "ln": case "log10":
                    if (a <= 0) {
                        return fail(step, "the logarithm of zero or of a negative number");
                    }
                    return op.equals("ln") ? StrictMath.log(a) : StrictMath.log10(a);
                case "sqrt":
                    if (a < 0) {
                        return fail(step, "the square root of a negative number");
                    }
                    return Math.sqrt(a);
                default: throw new UnsupportedOperationException(op);
            }
            if (Double.isFinite(a) && Double.isFinite(b) && !Double.isFinite(result)) {
                return fail(step, "overflow");
            }
            return result;
        }

        private static double round(double x, double unit) {
            double y = x * unit, even = Math.rint(y);
            return !Double.isFinite(y) ? x : (Math.abs(y - even) == 0.5 ? y + Math.copySign(0.5, y) : even) / unit;
        }
    }

    /** That of a float. It is 0 for NaN. */
    public static final class Sign extends ScalarFunction {
        public Long eval(Double x) {
            return x == null ? null : (long) Math.signum(x);
        }
    }

    /** Not deterministic, so that the planner does not fold it into a decimal literal. */
    public static final class FloatBits extends Fallible {
        public Double eval(Long bits) {
            return Double.longBitsToDouble(bits);
        }
    }

    /** An integer that orders as a float does: -0 as 0, and every NaN last. */
    public static final class Rank extends ScalarFunction {
        public Long eval(Double x) {
            return x == null ? null : mirror(Double.doubleToLongBits(x + 0.0));
        }
    }

    public static final class Ranked extends Fallible {
        public Double eval(Long rank) {
            return rank == null ? null : unrank(rank);
        }
    }

    static double unrank(long rank) {
        return Double.longBitsToDouble(mirror(rank));
    }

    private static long mirror(long bits) {
        return bits < 0 ? bits ^ Long.MAX_VALUE : bits;
    }

    public static final class Total extends Fallible {
        public Long eval(Integer step, @DataTypeHint("DECIMAL(38, 0)") BigDecimal sum, Integer precision) {
            return sum == null ? null : fit(step, sum, precision, 0);
        }
    }

    public static final class Mean extends Fallible {
        public Double eval(@DataTypeHint("DECIMAL(38, 0)") BigDecimal sum, Integer scale, Long count) {
            return sum == null ? null : sum.movePointLeft(scale).doubleValue() / count;
        }
    }

    /** Takes off one of the values before their mean, so that those far from zero keep their digits. */
    static double[] centred(double[] xs) {
        double origin = xs[xs.length / 2], mean = Arrays.stream(xs).map(x -> x - origin).sum() / xs.length;
        return Arrays.stream(xs).map(x -> x - origin - mean).toArray();
    }

    static double products(double[] xs, double[] ys) {
        return IntStream.range(0, xs.length).mapToDouble(i -> xs[i] * ys[i]).sum();
    }

    public static final class Statistic extends Fallible {
        public Double eval(Integer step, String name, Double[] values, Double quantile) {
            double[] xs = values == null ? new double[0] : Arrays.stream(values).filter(Objects::nonNull).mapToDouble(x -> x).sorted().toArray();
            int n = xs.length;
            if (n < (name.endsWith("_samp") ? 2 : 1)) {
                return null;
            }
            switch (name) {
                case "sum": return Arrays.stream(xs).sum();
                case "sum_distinct": return Arrays.stream(xs).map(x -> x + 0.0).distinct().sum();
                case "avg": return Arrays.stream(xs).sum() / n;
                case "quantile_cont": return interpolate(xs, quantile * (n - 1));
                default: break;
            }
            if (name.equals("median")) {
                return xs[(n - 1) / 2] / 2 + xs[n / 2] / 2;
            }
            if (name.equals("approx_quantile")) {
                if (!Double.isFinite(xs[0]) || !Double.isFinite(xs[n - 1])) {
                    return fail(step, "a quantile of a number that is not finite");
                }
                return xs[(int) (quantile * (n - 1))];
            }
            double[] distances = centred(xs);
            double variance = products(distances, distances) / (name.endsWith("_samp") ? n - 1 : n);
            switch (name) {
                case "var_samp": case "var_pop": return variance;
                case "stddev_samp": case "stddev_pop": return Math.sqrt(variance);
                default: throw new UnsupportedOperationException(name);
            }
        }

        private static double interpolate(double[] sorted, double at) {
            int below = (int) at;
            double share = at - below;
            return share == 0 ? sorted[below] : sorted[below] * (1 - share) + sorted[below + 1] * share;
        }
    }
}
