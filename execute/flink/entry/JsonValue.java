package pipeplan;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A valid JSON value, as its tokens. Nothing recurses, so no nesting can use up the stack. */
final class JsonValue {
    private static final Pattern WORD = Pattern.compile("true|false|null|-?+(?:0|[1-9][0-9]*+)(?:\\.[0-9]++)?+(?:[eE][+-]?+[0-9]++)?+");
    private static final Pattern ESCAPE = Pattern.compile("\\\\(?:[\"\\\\/bfnrt]|u[0-9a-fA-F]{4})");
    /** The letters of the short escapes, and what each stands for. */
    private static final String LETTERS = "\"\\bfnrt", ESCAPED = "\"\\\b\f\n\r\t";
    private static final int DEEPEST = 10_000, FLOAT_DIGITS = 15;

    private final List<String> tokens;

    private JsonValue(List<String> tokens) {
        this.tokens = tokens;
    }

    /** Gives null unless the text is JSON. */
    static JsonValue parse(String text) {
        List<String> tokens = new ArrayList<>();
        Matcher word = WORD.matcher(text), escape = ESCAPE.matcher(text);
        for (int at = 0, end; at < text.length(); at = end) {
            char c = text.charAt(at);
            end = at + 1;
            if (" \t\r\n".indexOf(c) >= 0) {
                continue;
            }
            if (c == '"') {
                end = endOfString(text, at, escape);
            } else if ("[]{},:".indexOf(c) < 0) {
                end = endOfMatch(word, at, text.length());
            }
            if (end < 0) {
                return null;
            }
            tokens.add(text.substring(at, end));
        }
        return isOneValue(tokens) ? new JsonValue(tokens) : null;
    }

    private static int endOfMatch(Matcher matcher, int from, int to) {
        return matcher.region(from, to).lookingAt() ? matcher.end() : -1;
    }

    /** Gives -1 if it is not well formed. */
    private static int endOfString(String text, int start, Matcher escape) {
        int at = start + 1;
        while (at >= 0 && at < text.length() && text.charAt(at) >= ' ') {
            if (text.charAt(at) == '"') {
                return at + 1;
            }
            at = text.charAt(at) == '\\' ? endOfMatch(escape, at, text.length()) : at + 1;
        }
        return -1;
    }

    private static boolean isOneValue(List<String> tokens) {
        final String value = "[{\"-0123456789tfn";
        StringBuilder closers = new StringBuilder();
        String allowed = value; // the characters with which the next token may start
        boolean atKey = false;
        for (String token : tokens) {
            char c = token.charAt(0);
            if (allowed.indexOf(c) < 0 || closers.length() > DEEPEST) {
                return false;
            }
            if (c == '[' || c == '{') {
                closers.append(c == '[' ? ']' : '}');
                atKey = c == '{';
                allowed = atKey ? "\"}" : value + "]";
            } else if (c == ',' || c == ':') {
                atKey = c == ',' && closers.charAt(closers.length() - 1) == '}';
                allowed = atKey ? "\"" : value;
            } else if (c == '"' && atKey) {
                allowed = ":";
            } else {
                if (c == ']' || c == '}') {
                    closers.setLength(closers.length() - 1);
                }
                allowed = closers.length() == 0 ? "" : "," + closers.charAt(closers.length() - 1);
            }
        }
        return allowed.isEmpty();
    }

    boolean isArray() {
        return tokens.get(0).equals("[");
    }

    /** The elements of an array, or each key and then its value of an object. Anything else has none. */
    List<JsonValue> members() {
        List<JsonValue> members = new ArrayList<>();
        for (int i = 1, start = 1, depth = 0; i < tokens.size() - 1; i++) {
            char c = tokens.get(i).charAt(0);
            depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
            if (depth == 0 && c != ',' && c != ':') {
                members.add(new JsonValue(tokens.subList(start, i + 1)));
                start = i + 2;
            }
        }
        return members;
    }

    /** Gives null if there is none. */
    JsonValue element(int index) {
        List<JsonValue> elements = isArray() ? members() : List.of();
        return index < elements.size() ? elements.get(index) : null;
    }

    /** Gives null if there is none. Of keys that repeat, the first counts. */
    JsonValue field(String key) {
        List<JsonValue> members = isArray() ? List.of() : members();
        for (int i = 0; i < members.size(); i += 2) {
            if (members.get(i).text().equals(key)) {
                return members.get(i + 1);
            }
        }
        return null;
    }

    /** A string without its quotes, null for null, and anything else as JSON with no spaces and no needless escapes. */
    String text() {
        String first = tokens.get(0);
        if (first.equals("null")) {
            return null;
        }
        if (first.startsWith("\"")) {
            return unquote(first);
        }
        StringBuilder out = new StringBuilder();
        for (String token : tokens) {
            char c = token.charAt(0);
            out.append(c == '"' ? quote(unquote(token)) : c == '-' || Character.isDigit(c) ? number(token) : token);
        }
        return out.toString();
    }

    /** Half of a surrogate pair becomes U+FFFD. */
    private static String unquote(String token) {
        StringBuilder units = new StringBuilder();
        for (int i = 1; i < token.length() - 1; i++) {
            if (token.charAt(i) != '\\') {
                units.append(token.charAt(i));
                continue;
            }
            i++;
            char letter = token.charAt(i);
            if (letter == 'u') {
                units.append((char) Integer.parseInt(token, i + 1, i + 5, 16));
                i += 4;
            } else {
                units.append(letter == '/' ? letter : ESCAPED.charAt(LETTERS.indexOf(letter)));
            }
        }
        return Texts.string(units.codePoints().map(c -> Character.getType(c) == Character.SURROGATE ? 0xFFFD : c));
    }

    private static String quote(String text) {
        StringBuilder out = new StringBuilder("\"");
        for (char c : text.toCharArray()) {
            if (ESCAPED.indexOf(c) >= 0) {
                out.append('\\').append(LETTERS.charAt(ESCAPED.indexOf(c)));
            } else if (c < ' ') {
                out.append('\\').append(String.format("u%04X", (int) c));
            } else {
                out.append(c);
            }
        }
        return out.append('"').toString();
    }

    /** Writes one that has a point or an exponent as a float is written, unless that might lose digits. */
    private static String number(String token) {
        String mantissa = token.toLowerCase(Locale.ROOT).split("e")[0];
        if (mantissa.equals(token) && !token.contains(".")) {
            return token;
        }
        String digits = mantissa.replace(".", "");
        int from = 0, to = digits.length();
        while (from < to && digits.charAt(from) <= '0') { // The sign is below '0' too.
            from++;
        }
        while (from < to && digits.charAt(to - 1) == '0') {
            to--;
        }
        double x = Double.parseDouble(token);
        boolean plain = from == to || Math.abs(x) >= 1e-6 && Math.abs(x) < 1e21;
        return plain && to - from <= FLOAT_DIGITS ? Casts.FormatFloat.text(x) : token;
    }
}
