package pipeplan;

import java.lang.reflect.Modifier;
import java.util.Locale;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.functions.UserDefinedFunction;

/** Runs its arguments as SQL statements, with pipeplan's tables and functions at hand. */
public final class Entry {
    public static void main(String[] statements) {
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        Class<?>[] groups = {
            Numbers.class, Texts.class, Times.class, TimeTexts.class, Casts.class, Pairs.class, Extremes.class, Json.class, Wides.class,
        };
        for (Class<?> group : groups) {
            for (Class<?> function : group.getClasses()) {
                if (!Modifier.isAbstract(function.getModifiers())) {
                    String name = function.getSimpleName().replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT);
                    tables.createTemporarySystemFunction("pipeplan" + name, function.asSubclass(UserDefinedFunction.class));
                }
            }
        }
        for (String statement : statements) {
            tables.executeSql(statement);
        }
    }
}
