package pipeplan;

import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.functions.sink.legacy.RichSinkFunction;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.LookupFunction;

/**
 * Where rows enter and leave a job. None keeps state: the host takes a savepoint only when
 * all that it sent has been read, and commits its own positions with it.
 */
public final class Ends {
    /**
     * Reads the files 0, 1, 2 and so on as they appear, and deletes each to say so.
     * It must begin at 0 after a restart too, since that is how the host learns of one: see handover.go.
     */
    static final class Stream implements SourceFunction<RowData> {
        private final Folder folder;
        private volatile boolean cancelled;

        Stream(Folder folder) {
            this.folder = folder;
        }

        @Override
        public void run(SourceContext<RowData> out) throws IOException, InterruptedException {
            for (long next = 0; !cancelled; ) {
                String name = Long.toString(next);
                if (!folder.lists(name)) {
                    Thread.sleep(10);
                    continue;
                }
                Path file = folder.file(name);
                synchronized (out.getCheckpointLock()) {
                    folder.read(file, out::collect, time -> out.emitWatermark(new Watermark(time)));
                }
                Files.delete(file);
                next++;
            }
        }

        @Override
        public void cancel() {
            cancelled = true;
        }
    }

    /** Holds a table that the host wrote before it started the job. */
    public static final class Static extends LookupFunction {
        private final Folder folder;
        private final int[] key;
        private final int[] distinct;
        private transient Map<RowData, List<RowData>> rows;

        Static(Folder folder, int[] key, int[] distinct) {
            this.folder = folder;
            this.key = key;
            this.distinct = distinct;
        }

        @Override
        public void open(FunctionContext context) throws IOException {
            rows = new HashMap<>();
            Set<RowData> seen = new HashSet<>();
            for (long next = 0; Files.exists(folder.file(Long.toString(next))); next++) {
                folder.read(folder.file(Long.toString(next)), row -> add(row, seen), time -> {});
            }
        }

        /** Flink may look rows up by only a part of the join's key, and filter them by the rest. */
        private void add(GenericRowData row, Set<RowData> seen) {
            if (Arrays.stream(key).noneMatch(row::isNullAt) && (distinct.length == 0 || seen.add(pick(row, distinct)))) {
                rows.computeIfAbsent(pick(row, key), k -> new ArrayList<>()).add(row);
            }
        }

        private static RowData pick(GenericRowData row, int[] columns) {
            return GenericRowData.of(Arrays.stream(columns).mapToObj(row::getField).toArray());
        }

        @Override
        public Collection<RowData> lookup(RowData values) {
            return rows.getOrDefault(values, List.of());
        }
    }

    /** Closes its file at each savepoint, after which the host publishes it. */
    static final class Output extends RichSinkFunction<RowData> implements CheckpointedFunction {
        private final Folder folder;
        private transient DataOutputStream out;

        Output(Folder folder) {
            this.folder = folder;
        }

        @Override
        public void invoke(RowData row, Context context) throws IOException {
            if (out == null) {
                out = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(folder.file(UUID.randomUUID().toString()))));
            }
            folder.write(out, row);
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws IOException {
            close();
        }

        @Override
        public void initializeState(FunctionInitializationContext context) {}

        @Override
        public void close() throws IOException {
            if (out != null) {
                out.close();
                out = null;
            }
        }
    }
}
