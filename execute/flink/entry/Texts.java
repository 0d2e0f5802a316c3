package pipeplan;

import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.functions.ScalarFunction;

/** Functions of text, which count and compare code points. */
public final class Texts {
    /** What stands for % and for _ in a pattern of LIKE. */
    private static final int ANY_RUN = -1, ANY_ONE = -2;
    /** The most characters that padding may give. */
    private static final int LONGEST = 64 << 20;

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

    static String string(IntStream points) {
        int[] all = points.toArray();
        return new String(all, 0, all.length);
    }

    static int compare(String a, String b) {
        return Arrays.compare(a.codePoints().toArray(), b.codePoints().toArray());
    }

    private static long length(String s) {
        return s.codePoints().count();
    }

    public static final class Length extends ScalarFunction {
        public Long eval(String s) {
            return s == null ? null : length(s);
        }
    }

    public static final class Order extends ScalarFunction {
        public Integer eval(String a, String b) {
            return a == null || b == null ? null : compare(a, b);
        }
    }

    public static final class Position extends ScalarFunction {
        public Long eval(String s, String part) {
            if (s == null || part == null) {
                return null;
            }
            int at = s.indexOf(part);
            return at < 0 ? 0L : s.codePointCount(0, at) + 1L;
        }
    }

    /** Joins those that are not NULL. */
    public static final class Join extends Fallible {
        public String eval(String separator, String... parts) {
            return separator == null ? null : Arrays.stream(parts).filter(Objects::nonNull).collect(Collectors.joining(separator));
        }
    }

    /** Joins the values of a group, in order. */
    public static final class Listing extends Fallible {
        public String eval(String[] values, String separator, Boolean distinct) {
            Stream<String> present = Arrays.stream(values == null ? new String[0] : values).filter(Objects::nonNull);
            String[] sorted = (distinct ? present.distinct() : present).sorted(Texts::compare).toArray(String[]::new);
            return sorted.length == 0 ? null : String.join(separator, sorted);
        }
    }

    public static final class LikeEscape extends Fallible {
        public Boolean eval(Integer step, String s, String pattern, String escape) {
            if (s == null || pattern == null) {
                return null;
            }
            IntStream.Builder read = IntStream.builder();
            boolean escaped = false;
            for (int c : pattern.codePoints().toArray()) {
                boolean escapes = !escaped && c == escape.charAt(0);
                if (!escapes) {
                    read.add(escaped ? c : wildcard(c));
                }
                escaped = escapes;
            }
            if (escaped) {
                return fail(step, "a pattern ends in its escape");
            }
            return Matches.like(s.codePoints().toArray(), read.build().toArray());
        }
    }

    private static int wildcard(int c) {
        return c == '%' ? ANY_RUN : c == '_' ? ANY_ONE : c;
    }

    public static final class Matches extends Fallible {
        public Boolean eval(Integer step, String op, String s, String pattern) {
            if (s == null || pattern == null) {
                return null;
            }
            switch (op) {
                case "LIKE": return like(s.codePoints().toArray(), pattern.codePoints().map(Texts::wildcard).toArray());
                case "starts_with": return s.startsWith(pattern);
                case "ends_with": return s.endsWith(pattern);
                case "regexp_like": return match(pattern, s).find();
                default: throw new UnsupportedOperationException(op);
            }
        }

        /** On a mismatch, only the last % need take one more character. */
        private static boolean like(int[] s, int[] pattern) {
            int i = 0, p = 0, afterRun = -1, runEnd = 0;
            while (i < s.length) {
                if (p < pattern.length && pattern[p] == ANY_RUN) {
                    afterRun = ++p;
                    runEnd = i;
                } else if (p < pattern.length && (pattern[p] == ANY_ONE || pattern[p] == s[i])) {
                    p++;
                    i++;
                } else if (afterRun >= 0) {
                    p = afterRun;
                    i = ++runEnd;
                } else {
                    return false;
                }
            }
            return Arrays.stream(pattern, p, pattern.length).allMatch(c -> c == ANY_RUN);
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
                case "regexp_replace": return replace(s, match(a, s), b, false);
                case "regexp_replace_all": return replace(s, match(a, s), b, true);
                case "left": return string(s.codePoints().limit(kept(s, n)));
                case "right": return string(s.codePoints().skip(length(s) - kept(s, n)));
                case "lpad": case "rpad": return pad(step, s, Math.max(n, 0), a, op.equals("lpad"));
                case "ltrim": case "rtrim": return strip(s, c -> a.indexOf(c) >= 0, op.equals("ltrim"));
                case "ltrim_spaces": case "rtrim_spaces":
                    return strip(s, c -> Character.getType(c) == Character.SPACE_SEPARATOR, op.equals("ltrim_spaces"));
                default: throw new UnsupportedOperationException(op);
            }
        }

        /** How many characters left and right give. */
        private static long kept(String s, long n) {
            return n < 0 ? Math.max(length(s) + n, 0) : Math.min(length(s), n);
        }

        private static String pad(int step, String s, long n, String fill, boolean atStart) {
            if (n <= length(s)) {
                return string(s.codePoints().limit(n));
            }
            if (fill.isEmpty() || n > LONGEST) {
                return fail(step, fill.isEmpty() ? "nothing to pad with" : "padding would give too long a text");
            }
            long missing = n - length(s);
            String padding = fill.repeat((int) (missing / length(fill))) + string(fill.codePoints().limit(missing % length(fill)));
            return atStart ? padding + s : s + padding;
        }

        private static String strip(String s, IntPredicate goes, boolean atStart) {
            if (atStart) {
                return string(s.codePoints().dropWhile(goes));
            }
            int to = s.length();
            while (to > 0 && goes.test(s.codePointBefore(to))) {
                to = s.offsetByCodePoints(to, -1);
            }
            return s.substring(0, to);
        }

        /** Goes from match to match as RE2 does: an empty one just after another does not count, and none splits a character. */
        private static String replace(String s, Matcher found, String replacement, boolean all) {
            StringBuilder out = new StringBuilder();
            int done = 0, lastEnd = -1;
            for (int from = 0; from <= s.length() && (all || lastEnd < 0) && found.find(from); lastEnd = found.end()) {
                if (found.end() > lastEnd) {
                    expand(out.append(s, done, found.start()), replacement, found);
                    done = found.end();
                }
                if (found.end() > from) {
                    from = found.end();
                } else {
                    from += from < s.length() ? Character.charCount(s.codePointAt(from)) : 1;
                }
            }
            return out.append(s, done, s.length()).toString();
        }

        /** The host has checked that a backslash is followed by another, or by the digit of a group. */
        private static void expand(StringBuilder out, String replacement, Matcher found) {
            for (int i = 0; i < replacement.length(); i++) {
                char c = replacement.charAt(i);
                if (c != '\\') {
                    out.append(c);
                    continue;
                }
                i++;
                char next = replacement.charAt(i);
                out.append(next == '\\' ? "\\" : Objects.toString(found.group(next - '0'), ""));
            }
        }
    }
}
