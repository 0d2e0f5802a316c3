package pipeplan;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/** Files of rows that pass between the host and the job. frames.go describes their format. */
final class Folder implements Serializable {
    private static final int ROW = 'r', WATERMARK = 'w';

    private final String path;
    private final LogicalTypeRoot[] types;

    Folder(String path, LogicalTypeRoot[] types) {
        this.path = path;
        this.types = types;
    }

    /** Fails once the folder is gone, which ends a job whose host has died and been replaced. */
    Path file(String name) throws IOException {
        if (!Files.isDirectory(Path.of(path))) {
            throw new IOException(path + " is not there: the TaskManagers must see the root at the same path as the host");
        }
        return Path.of(path, name);
    }

    /** Looks for a file without looking its name up, since an NFS client remembers for up to a minute that a name was missing. */
    boolean lists(String name) throws IOException {
        Path file = file(name);
        try (Stream<Path> files = Files.list(file.getParent())) {
            return files.anyMatch(file::equals);
        }
    }

    void read(Path file, Consumer<GenericRowData> rows, LongConsumer watermarks) throws IOException {
        try (DataInputStream in = new DataInputStream(new BufferedInputStream(Files.newInputStream(file)))) {
            for (int frame; (frame = in.read()) >= 0; ) {
                if (frame == WATERMARK) {
                    watermarks.accept(in.readLong());
                    continue;
                }
                GenericRowData row = new GenericRowData(types.length);
                for (int i = 0; i < types.length; i++) {
                    row.setField(i, in.readBoolean() ? readValue(in, types[i]) : null);
                }
                rows.accept(row);
            }
        }
    }

    private static Object readValue(DataInputStream in, LogicalTypeRoot type) throws IOException {
        long word = in.readLong();
        switch (type) {
            case BOOLEAN: return word != 0;
            case BIGINT: return word;
            case DOUBLE: return Double.longBitsToDouble(word);
            case VARCHAR: return StringData.fromBytes(in.readNBytes(Math.toIntExact(word)));
            default: return TimestampData.fromEpochMillis(word);
        }
    }

    void write(DataOutputStream out, RowData row) throws IOException {
        out.write(ROW);
        for (int i = 0; i < types.length; i++) {
            out.writeBoolean(!row.isNullAt(i));
            if (row.isNullAt(i)) {
                continue;
            }
            switch (types[i]) {
                case BOOLEAN: out.writeLong(row.getBoolean(i) ? 1 : 0); break;
                case BIGINT: out.writeLong(row.getLong(i)); break;
                case DOUBLE: out.writeDouble(row.getDouble(i)); break;
                default:
                    byte[] text = row.getString(i).toBytes();
                    out.writeLong(text.length);
                    out.write(text);
            }
        }
    }
}
