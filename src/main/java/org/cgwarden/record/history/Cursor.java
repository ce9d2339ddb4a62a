package org.cgwarden.record.history;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.record.GuardedFiles;
import org.cgwarden.record.RecordFile;
import org.jspecify.annotations.Nullable;

/**
 * How much of this node's history a shared store has received. A key that the history lacks stands for the history's
 * beginning.
 *
 * @param last the last record that was sent, or that was left to wait with its owner's other records
 * @param waitingOwners for each owner whose file in the archive cannot be written, the key after which their records
 *     are missing
 * @param indexSize the size of the node's index in the archive when the cursor was saved
 */
public record Cursor(JobKey last, Map<Uid, JobKey> waitingOwners, long indexSize) {
    public static final Cursor START = new Cursor(new JobKey("0".repeat(16)), Map.of(), 0);

    private static final Pattern OWNER = Pattern.compile("owner ([0-9]{1,10}) after ([0-9a-f]{16})\n");
    private static final Pattern TEXT = Pattern.compile(
            "(?<owners>(?:" + OWNER + ")*+)format 1 key (?<key>[0-9a-f]{16})(?: index (?<index>[0-9]{1,18}))?\n");

    public Cursor movedTo(JobKey key) {
        return new Cursor(key, waitingOwners, indexSize);
    }

    /** With no key, the owner no longer waits. */
    public Cursor withOwner(Uid owner, @Nullable JobKey after) {
        Map<Uid, JobKey> owners = new HashMap<>(waitingOwners);
        owners.compute(owner, (same, old) -> after);
        return new Cursor(last, owners, indexSize);
    }

    /** How many records before that position the store lacks. */
    long countUnsent(HistorySnapshot history, long until) throws IOException {
        long passed = history.after(last);
        long count = history.count(passed, until, null);
        for (Map.Entry<Uid, JobKey> owner : waitingOwners.entrySet()) {
            count += history.count(history.after(owner.getValue()), Math.min(passed, until), owner.getKey());
        }
        return count;
    }

    /** A lost, damaged or old cursor does no harm: records are sent again, and the stores ignore the copies. */
    static Cursor load(Path file) {
        try {
            Matcher fields = TEXT.matcher(Inode.of(file).isGuardedFile() ? Files.readString(file, ISO_8859_1) : "");
            if (fields.lookingAt()) {
                return of(fields);
            }
            Files.delete(file);
            return START;
        } catch (IOException missing) {
            return START;
        }
    }

    private static Cursor of(Matcher fields) {
        Map<Uid, JobKey> owners = new HashMap<>();
        for (Matcher line = OWNER.matcher(fields.group("owners")); line.find(); ) {
            owners.put(new Uid(Long.parseLong(line.group(1))), new JobKey(line.group(2)));
        }
        long indexSize = Long.parseLong(Objects.requireNonNullElse(fields.group("index"), "0"));
        return new Cursor(new JobKey(fields.group("key")), owners, indexSize);
    }

    /** Writes in place, which needs no free space. The rest of a longer, earlier text stays, and is never read. */
    void save(Path file) throws IOException {
        StringBuilder text = new StringBuilder();
        waitingOwners.forEach((owner, key) -> text.append("owner " + owner + " after " + key + "\n"));
        text.append("format 1 key " + last + " index " + indexSize + "\n");
        try (FileChannel channel = GuardedFiles.openPrivate(file)) {
            RecordFile.writeWhole(channel, text.toString().getBytes(ISO_8859_1), 0);
        }
    }
}
