package pipeplan;

import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.flink.table.functions.ScalarFunction;

/** Functions of text, which count and compare code points. */
public final class Texts {
    static String trim(String s) {
        int from = 0, to = s.length();
        while (from < to && s.charAt(from) == ' ') {
            from++;
        }
        while (from < to && s.charAt(to - 1) == ' ') {
            to--;
        }
        return s.substring(from, to);
    }

    private static String string(IntStream points) {
        int[] all = points.toArray();
        return new String(all, 0, all.length);
    }

    public static final class Length extends ScalarFunction {
        public Long eval(String s) {
            return s == null ? null : s.codePoints().count();
        }
    }

    public static final class Order extends ScalarFunction {
        public Integer eval(String a, String b) {
            return a == null || b == null ? null : Arrays.compare(a.codePoints().toArray(), b.codePoints().toArray());
        }
    }

    public static final class Matches extends Fallible {
        public Boolean eval(Integer step, String op, String s, String pattern) {
            if (s == null || pattern == null) {
                return null;
            }
            switch (op) {
                case "LIKE": return like(s.codePoints().toArray(), pattern.codePoints().toArray());
                case "regexp_like": return match(pattern, s).find();
                default: throw new UnsupportedOperationException(op);
            }
        }

        /** On a mismatch, only the last % need take one more character. */
        private static boolean like(int[] s, int[] pattern) {
            int i = 0, p = 0, afterRun = -1, runEnd = 0;
            while (i < s.length) {
                if (p < pattern.length && pattern[p] == '%') {
                    afterRun = ++p;
                    runEnd = i;
                } else if (p < pattern.length && (pattern[p] == '_' || pattern[p] == s[i])) {
                    p++;
                    i++;
                } else if (afterRun >= 0) {
                    p = afterRun;
                    i = ++runEnd;
                } else {
                    return false;
                }
            }
            return Arrays.stream(pattern, p, pattern.length).allMatch(c -> c == '%');
        }
    }

    public static final class Text extends Fallible {
        public String eval(Integer step, String op, String s, String a, String b, Long n, Long m) throws NoSuchAlgorithmException {
            if (s == null || a == null || b == null || n == null || m == null) {
                return null;
            }
            switch (op) {
                case "||": return s + a;
                case "lower": return string(s.codePoints().map(Character::toLowerCase));
                case "upper": return string(s.codePoints().map(Character::toUpperCase));
                case "trim": return trim(s);
                case "replace": return a.isEmpty() ? s : s.replace(a, b);
                case "suffix": return string(s.codePoints().skip(Math.max(n, 1) - 1));
                case "sha256":
                    return String.format("%064x", new BigInteger(1, MessageDigest.getInstance("SHA-256").digest(s.getBytes(StandardCharsets.UTF_8))));
                case "substring":
                    if (m < 0) {
                        return fail(step, "a substring of negative length");
                    }
                    return string(s.codePoints().skip(Math.max(n, 1) - 1).limit(n > 0 ? m : Math.max(m + n, 1) - 1));
                case "split_part":
                    if (n == 0) {
                        return fail(step, "there is no part 0");
                    }
                    String[] parts = a.isEmpty() ? new String[] {s} : s.split(Pattern.quote(a), -1);
                    return n > parts.length || n < -parts.length ? "" : parts[(int) (n < 0 ? parts.length + n : n - 1)];
                case "regexp_extract":
                    Matcher found = match(a, s);
                    return found.find() && found.group(n.intValue()) != null ? found.group(n.intValue()) : "";
                default: throw new UnsupportedOperationException(op);
            }
        }
    }
}
