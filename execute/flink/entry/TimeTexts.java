package pipeplan;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.Month;
import java.time.ZonedDateTime;
import java.time.temporal.IsoFields;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;

/** Writes and reads times by the formats of strftime. The host has checked each format, and taken it apart. */
public final class TimeTexts {
    /** Each part of the format is '=' and some text, or a directive's letter and how many digits it is padded to. */
    public static final class FormatTime extends Fallible {
        public String eval(Integer step, Long t, String zone, String... parts) {
            if (t == null) {
                return null;
            }
            ZonedDateTime clock = Times.local(t, Times.zone(zone));
            if (clock.getYear() < 1 || clock.getYear() > 9999) {
                return fail(step, "overflow");
            }
            StringBuilder out = new StringBuilder();
            for (String part : parts) {
                out.append(part.charAt(0) == '=' ? part.substring(1) : write(clock, part.charAt(0), part.charAt(1) - '0'));
            }
            return out.toString();
        }

        private static String write(ZonedDateTime clock, char directive, int digits) {
            switch (directive) {
                case 'a': return title(clock.getDayOfWeek()).substring(0, 3);
                case 'A': return title(clock.getDayOfWeek());
                case 'b': return title(clock.getMonth()).substring(0, 3);
                case 'B': return title(clock.getMonth());
                case 'p': return clock.getHour() < 12 ? "AM" : "PM";
                case 'z':
                    int east = clock.getOffset().getTotalSeconds() / 60, minutes = Math.abs(east);
                    return (east < 0 ? "-" : "+") + padded(minutes / 60, 2) + (minutes % 60 == 0 ? "" : ":" + padded(minutes % 60, 2));
                default: return padded(field(clock, directive), digits);
            }
        }

        private static int field(ZonedDateTime clock, char directive) {
            switch (directive) {
                case 'Y': return clock.getYear();
                case 'y': return clock.getYear() % 100;
                case 'G': return clock.get(IsoFields.WEEK_BASED_YEAR);
                case 'm': return clock.getMonthValue();
                case 'V': return clock.get(IsoFields.WEEK_OF_WEEK_BASED_YEAR);
                case 'd': return clock.getDayOfMonth();
                case 'j': return clock.getDayOfYear();
                case 'u': return clock.getDayOfWeek().getValue();
                case 'w': return clock.getDayOfWeek().getValue() % 7;
                case 'H': return clock.getHour();
                case 'I': return (clock.getHour() + 11) % 12 + 1;
                case 'M': return clock.getMinute();
                case 'S': return clock.getSecond();
                case 'g': return clock.getNano() / 1_000_000;
                case 'f': return clock.getNano() / 1000;
                default: throw new UnsupportedOperationException("%" + directive);
            }
        }

        private static String title(Enum<?> name) {
            return name.name().charAt(0) + name.name().substring(1).toLowerCase(Locale.ROOT);
        }

        private static String padded(int n, int digits) {
            String text = Integer.toString(n);
            return "0".repeat(Math.max(digits - text.length(), 0)) + text;
        }
    }

    /** The form has a group for each of the directives, in their order. */
    public static final class ParseTime extends Fallible {
        public Long eval(Integer step, String text, String form, String directives) {
            if (text == null) {
                return null;
            }
            Matcher found = match(form, text);
            Long t = null;
            if (found.matches()) {
                Map<Character, String> fields = new HashMap<>();
                for (int i = 0; i < directives.length(); i++) {
                    fields.put(directives.charAt(i), found.group(i + 1).toUpperCase(Locale.ROOT));
                }
                t = instant(fields);
            }
            return t != null ? t : Fallible.<Long>fail(step, "text is not a time in the format");
        }

        /** Gives null if there is no such time. What the fields lack is as on 1900-01-01 at midnight, in UTC. */
        private static Long instant(Map<Character, String> fields) {
            int year = fields.containsKey('y') ? 1969 + (number(fields, 'y', 0) + 31) % 100 : number(fields, 'Y', 1900);
            int onDial = number(fields, 'I', 12), hour = number(fields, 'H', number(fields, 'I', 0));
            if (fields.containsKey('p')) {
                hour = hour % 12 + (fields.get('p').equals("PM") ? 12 : 0);
            }
            Long east = east(fields.getOrDefault('z', "Z"));
            if (year < 1 || onDial < 1 || onDial > 12 || east == null) {
                return null;
            }
            long micros = Long.parseLong((fields.getOrDefault('f', fields.getOrDefault('g', "")) + "000000").substring(0, 6));
            try {
                LocalDate date = LocalDate.of(year, month(fields), number(fields, 'd', 1));
                if (fields.containsKey('j')) {
                    date = date.withDayOfYear(number(fields, 'j', 1));
                }
                long seconds = LocalTime.of(hour, number(fields, 'M', 0), number(fields, 'S', 0)).toSecondOfDay() - east;
                return Times.checked(-1, date.toEpochDay() * Times.DAY + seconds * Times.SECOND + micros);
            } catch (DateTimeException quotesTheText) {
                return null;
            }
        }

        private static int number(Map<Character, String> fields, char directive, int otherwise) {
            return fields.containsKey(directive) ? Integer.parseInt(fields.get(directive)) : otherwise;
        }

        private static int month(Map<Character, String> fields) {
            String name = fields.getOrDefault('b', fields.get('B'));
            for (Month month : Month.values()) {
                if (name != null && month.name().startsWith(name)) {
                    return month.getValue();
                }
            }
            return number(fields, 'm', 1);
        }

        /** The seconds in Z, +07, +0700 or +07:00, or null if they are out of range. */
        private static Long east(String offset) {
            String digits = offset.substring(1).replace(":", "") + "0000";
            long hours = Long.parseLong(digits.substring(0, 2)), minutes = Long.parseLong(digits.substring(2, 4));
            if (hours > 23 || minutes > 59) {
                return null;
            }
            return (offset.startsWith("-") ? -60 : 60) * (hours * 60 + minutes);
        }
    }
}
