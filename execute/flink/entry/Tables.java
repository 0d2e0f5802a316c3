package pipeplan;

import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.legacy.table.connector.source.SourceFunctionProvider;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.legacy.SinkFunctionProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsSourceWatermark;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/** The connector "pipeplan". Its option "folder" is an absolute path, as UTF-8 in hex. "distinct" lists columns in which a static table is to repeat no values. */
public final class Tables implements DynamicTableSourceFactory, DynamicTableSinkFactory {
    @Override
    public String factoryIdentifier() {
        return "pipeplan";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        String distinct = context.getCatalogTable().getOptions().get("distinct");
        return new Source(folder(context), distinct == null ? new int[0] : Arrays.stream(distinct.split(",")).mapToInt(Integer::parseInt).toArray());
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        return new Sink(folder(context));
    }

    private static Folder folder(Context context) {
        byte[] path = new BigInteger(context.getCatalogTable().getOptions().get("folder"), 16).toByteArray();
        return new Folder(new String(path, StandardCharsets.UTF_8),
            context.getPhysicalRowDataType().getLogicalType().getChildren().stream().map(LogicalType::getTypeRoot).toArray(LogicalTypeRoot[]::new));
    }

    private static final class Source implements ScanTableSource, LookupTableSource, SupportsSourceWatermark {
        private final Folder folder;
        private final int[] distinct;

        Source(Folder folder, int[] distinct) {
            this.folder = folder;
            this.distinct = distinct;
        }

        @Override
        public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
            return SourceFunctionProvider.of(new Ends.Stream(folder), false);
        }

        @Override
        public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
            return LookupFunctionProvider.of(new Ends.Static(folder, Arrays.stream(context.getKeys()).mapToInt(key -> key[0]).toArray(), distinct));
        }

        @Override
        public void applySourceWatermark() {}

        @Override
        public ChangelogMode getChangelogMode() {
            return ChangelogMode.insertOnly();
        }

        @Override
        public DynamicTableSource copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return "pipeplan";
        }
    }

    private static final class Sink implements DynamicTableSink {
        private final Folder folder;

        Sink(Folder folder) {
            this.folder = folder;
        }

        @Override
        public SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context context) {
            return SinkFunctionProvider.of(new Ends.Output(folder));
        }

        @Override
        public ChangelogMode getChangelogMode(ChangelogMode requested) {
            return ChangelogMode.insertOnly();
        }

        @Override
        public DynamicTableSink copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return "pipeplan";
        }
    }
}
