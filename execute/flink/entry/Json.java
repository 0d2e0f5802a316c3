package pipeplan;

import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.FunctionHint;
import org.apache.flink.table.functions.TableFunction;
import org.apache.flink.types.Row;

/** Functions of JSON that is held as text. Flink's own take text that is not JSON, and write numbers in another way. */
public final class Json {
    /** The path's first step is empty. Each other is '[' and an index, or '.' and a key. */
    public static final class JsonExtract extends Fallible {
        public String eval(Integer step, String text, String... path) {
            if (text == null) {
                return null;
            }
            JsonValue found = JsonValue.parse(text);
            if (found == null) {
                return fail(step, "text is not valid json");
            }
            for (int i = 1; found != null && i < path.length; i++) {
                String name = path[i].substring(1);
                found = path[i].startsWith("[") ? found.element(Integer.parseInt(name)) : found.field(name);
            }
            return found == null ? null : found.text();
        }
    }

    /** Gives a row for each element of an array. */
    @FunctionHint(output = @DataTypeHint("ROW<e STRING>"))
    public static final class Explode extends TableFunction<Row> {
        /** As for a {@link Fallible}. */
        @Override
        public boolean isDeterministic() {
            return false;
        }

        public void eval(Integer step, String text) {
            if (text == null) {
                return;
            }
            JsonValue array = JsonValue.parse(text);
            if (array == null || !array.isArray()) {
                Fallible.fail(step, "text is not a json array");
                return;
            }
            for (JsonValue element : array.members()) {
                collect(Row.of(element.text()));
            }
        }
    }
}
