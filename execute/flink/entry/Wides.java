package pipeplan;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.regex.Matcher;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.functions.ScalarFunction;

/** Decimals of up to 38 digits. Each is text: its digits plus 2^127, as 32 hexadecimal digits. */
public final class Wides {
    private static final BigInteger BIAS = BigInteger.ONE.shiftLeft(127);
    /** How many digits the low half of a sum's term has. */
    private static final int HALF = 19;

    private static BigDecimal read(String held, int scale) {
        return new BigDecimal(new BigInteger(held, 16).subtract(BIAS), scale);
    }

    private static String write(BigInteger digits) {
        return digits == null ? null : String.format("%032x", digits.add(BIAS));
    }

    public static final class Widen extends ScalarFunction {
        public String eval(Long digits) {
            return digits == null ? null : write(BigInteger.valueOf(digits));
        }
    }

    /** Takes one that is known to fit. */
    public static final class Narrow extends Fallible {
        public Long eval(String x) {
            return x == null ? null : read(x, 0).longValueExact();
        }
    }

    /** As {@link Numbers.Exact}. */
    public static final class Wide extends Fallible {
        public String eval(Integer step, String op, String a, Integer aScale, String b, Integer bScale, Integer precision, Integer scale) {
            if (a == null || b == null) {
                return null;
            }
            return write(Numbers.digits(step, Numbers.compute(step, op, read(a, aScale), read(b, bScale), scale), precision, scale));
        }
    }

    public static final class WideFloat extends Fallible {
        public Double eval(String x, Integer scale) {
            return x == null ? null : Double.valueOf(read(x, scale).toString());
        }
    }

    public static final class FormatWide extends ScalarFunction {
        public String eval(String x, Integer scale) {
            return x == null ? null : read(x, scale).toPlainString();
        }
    }

    public static final class ParseWide extends Fallible {
        public String eval(Integer step, String form, String text, Integer precision, Integer scale) {
            if (text == null) {
                return null;
            }
            Matcher m = match(form, Texts.trim(text));
            double size = m.matches() ? Math.abs(Double.parseDouble(m.group())) : Double.NaN;
            BigInteger digits = null;
            if (size < 1e39) { // A vast exponent must not be written out.
                digits = Numbers.digits(-1, size < 1e-40 ? BigDecimal.ZERO : new BigDecimal(m.group()), precision, scale);
            }
            return digits != null ? write(digits) : Fallible.<String>fail(step, "a value cannot be cast to decimal");
        }
    }

    /** Half 0 is the high digits, and half 1 the low ones. */
    public static final class WideHalf extends Fallible {
        public @DataTypeHint("DECIMAL(38, 0)") BigDecimal eval(String x, Integer half) {
            return x == null ? null : new BigDecimal(read(x, 0).toBigInteger().divideAndRemainder(BigInteger.TEN.pow(HALF))[half]);
        }
    }

    private static BigDecimal total(BigDecimal high, BigDecimal low) {
        return high.scaleByPowerOfTen(HALF).add(low);
    }

    public static final class WideTotal extends Fallible {
        public String eval(Integer step,
                @DataTypeHint("DECIMAL(38, 0)") BigDecimal high, @DataTypeHint("DECIMAL(38, 0)") BigDecimal low, Integer precision) {
            return high == null ? null : write(Numbers.digits(step, total(high, low), precision, 0));
        }
    }

    public static final class WideMean extends Fallible {
        public Double eval(@DataTypeHint("DECIMAL(38, 0)") BigDecimal high, @DataTypeHint("DECIMAL(38, 0)") BigDecimal low,
                Integer scale, Long count) {
            return high == null ? null : total(high, low).movePointLeft(scale).doubleValue() / count;
        }
    }
}
