package org.cgwarden.record;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Labels;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Uid;
import org.cgwarden.report.WasteSummary.Sums;
import org.jspecify.annotations.Nullable;

/** What a {@link Selection} asks of a record. The index keeps it, with the record's sums, so that neither needs JSON. */
public record Digest(
        long key,
        String id,
        @Nullable String schedulersId,
        Uid uid,
        String user,
        String node,
        @Nullable String queue,
        Labels labels,
        Instant ended,
        boolean failed,
        @Nullable Reason reason,
        List<Reason> exceeded) {

    private static final List<Reason> REASONS = List.of(Reason.values());

    public static Digest of(JobRecord job) {
        JobFacts facts = job.facts();
        return new Digest(
                facts.key().number(),
                facts.id().text(),
                facts.origin() == null ? null : facts.origin().nativeId().text(),
                facts.uid(),
                facts.user(),
                facts.node(),
                facts.queue(),
                facts.labels(),
                Objects.requireNonNullElse(job.ended(), facts.started()),
                job.hasFailed(),
                job.verdict() == null ? null : job.verdict().reason(),
                job.exceeded());
    }

    public void write(DataOutput out) throws IOException {
        out.writeLong(key);
        out.writeUTF(id);
        write(schedulersId, out);
        out.writeLong(uid.value());
        out.writeUTF(user);
        out.writeUTF(node);
        write(queue, out);
        write(labels.name(), out);
        write(labels.account(), out);
        write(labels.qos(), out);
        out.writeLong(ended.getEpochSecond());
        out.writeInt(ended.getNano());
        out.writeBoolean(failed);
        out.writeByte(reason == null ? -1 : REASONS.indexOf(reason));
        out.writeInt(exceeded.size());
        for (Reason each : exceeded) {
            out.writeByte(REASONS.indexOf(each));
        }
    }

    public static Digest read(DataInput in) throws IOException {
        return new Digest(
                in.readLong(),
                in.readUTF(),
                text(in),
                new Uid(in.readLong()),
                in.readUTF(),
                in.readUTF(),
                text(in),
                new Labels(text(in), text(in), text(in)),
                Instant.ofEpochSecond(in.readLong(), in.readInt()),
                in.readBoolean(),
                reason(in.readByte()),
                reasons(in));
    }

    public static void write(Sums one, DataOutput out) throws IOException {
        out.writeBoolean(one.killed() > 0);
        out.writeDouble(one.coreHours());
        out.writeDouble(one.wastedCoreHours());
        out.writeDouble(one.memoryHours());
        out.writeDouble(one.wastedMemoryHours());
        write(one.enoughMemoryBytes(), out);
        write(one.enoughSlots(), out);
        write(one.enoughWallSeconds(), out);
    }

    public static Sums readSums(DataInput in) throws IOException {
        return new Sums(
                1,
                in.readBoolean() ? 1 : 0,
                in.readDouble(),
                in.readDouble(),
                in.readDouble(),
                in.readDouble(),
                number(in),
                number(in),
                number(in));
    }

    private static void write(@Nullable String text, DataOutput out) throws IOException {
        out.writeBoolean(text != null);
        if (text != null) {
            out.writeUTF(text);
        }
    }

    private static void write(@Nullable Long number, DataOutput out) throws IOException {
        out.writeBoolean(number != null);
        if (number != null) {
            out.writeLong(number);
        }
    }

    private static @Nullable String text(DataInput in) throws IOException {
        return in.readBoolean() ? in.readUTF() : null;
    }

    private static @Nullable Long number(DataInput in) throws IOException {
        return in.readBoolean() ? in.readLong() : null;
    }

    private static @Nullable Reason reason(int index) {
        return index < 0 ? null : REASONS.get(index);
    }

    private static List<Reason> reasons(DataInput in) throws IOException {
        List<Reason> reasons = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            reasons.add(REASONS.get(in.readByte()));
        }
        return reasons;
    }
}
