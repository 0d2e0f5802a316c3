package pipeplan;

import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.table.functions.ScalarFunction;

/** A function that can fail its job. Its first argument is the step to blame. */
public abstract class Fallible extends ScalarFunction {
    private final Map<String, Pattern> patterns = new HashMap<>();

    /** Keeps the planner from calling it early, or for rows that do not reach it. */
    @Override
    public boolean isDeterministic() {
        return false;
    }

    /** Fails with a reason that holds no data, or gives NULL for the step -1 of a TRY_CAST. */
    static <T> T fail(int step, String reason) {
        if (step < 0) {
            return null;
        }
        throw new IllegalArgumentException("pipeplan step " + step + ": " + reason + ".");
    }

    /** The pattern is a literal, so few are kept. */
    Matcher match(String pattern, String text) {
        return patterns.computeIfAbsent(pattern, Pattern::compile).matcher(text);
    }
}
