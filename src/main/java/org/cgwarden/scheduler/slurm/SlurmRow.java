package org.cgwarden.scheduler.slurm;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.cgwarden.model.Attempt;
import org.cgwarden.model.JobId;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/** One job as squeue shows it, in fields that hold no text of the owner's. */
record SlurmRow(Map<Field, String> fields) {
    private static final Pattern TIME = Pattern.compile("(?:(?:([0-9]{1,6})-)?([0-9]{1,6}):)?([0-9]{1,6}):([0-9]{2})");
    private static final Set<String> NOT_RUNNING = Set.of(
            "PENDING",
            "COMPLETED",
            "CANCELLED",
            "FAILED",
            "TIMEOUT",
            "NODE_FAIL",
            "PREEMPTED",
            "BOOT_FAIL",
            "DEADLINE",
            "OUT_OF_MEMORY",
            "REQUEUE_HOLD",
            "SPECIAL_EXIT");

    /** Named as squeue's --Format names them. The admin's comment is free text, so it comes last. */
    enum Field {
        JOB("JobID"),
        ARRAY("ArrayJobID"),
        TASK("ArrayTaskID"),
        STATE("State"),
        REASON("Reason"),
        RESTARTS("RestartCnt"),
        WAIT_STATUS("exit_code"),
        IS_BATCH("BatchFlag"),
        BATCH_HOST("BatchHost"),
        TIME_LIMIT("TimeLimit"),
        MIN_MEMORY("MinMemory"),
        RESOURCES("tres-alloc"),
        ADMIN_COMMENT("admin_comment");

        private final String column;

        Field(String column) {
            this.column = column;
        }
    }

    static String format() {
        return Stream.of(Field.values())
                .map(field -> field.column + (field == Field.ADMIN_COMMENT ? ":" : ":|"))
                .collect(Collectors.joining(","));
    }

    /** One task of an array has the array's own number, and for that number squeue lists every task. */
    static Optional<SlurmRow> find(String output, JobId job) {
        Field[] names = Field.values();
        return output.lines()
                .filter(line -> line.startsWith(job + "|"))
                .map(Splitter.on('|').limit(names.length).trimResults()::splitToList)
                .filter(values -> values.size() == names.length)
                .findFirst()
                .map(values -> new SlurmRow(IntStream.range(0, names.length)
                        .boxed()
                        .collect(Collectors.toMap(at -> names[at], values::get))));
    }

    String get(Field field) {
        return fields.getOrDefault(field, "");
    }

    JobId id() {
        return new JobId(
                Longs.tryParse(get(Field.TASK)) == null ? get(Field.JOB) : get(Field.ARRAY) + "_" + get(Field.TASK));
    }

    boolean isRunning() {
        return !NOT_RUNNING.contains(get(Field.STATE));
    }

    boolean isCompleting() {
        return get(Field.STATE).equals("COMPLETING");
    }

    boolean isAttempt(@Nullable Attempt attempt) {
        return attempt == null || attempt.token().equals(get(Field.RESTARTS));
    }

    boolean hasScript() {
        return !get(Field.IS_BATCH).equals("0");
    }

    boolean hasAdminComment() {
        return !Set.of("", "(null)").contains(get(Field.ADMIN_COMMENT));
    }

    int nodes() {
        return count("node");
    }

    Span timeLimit() {
        Matcher time = TIME.matcher(get(Field.TIME_LIMIT));
        if (!time.matches()) {
            return Span.UNLIMITED;
        }
        long hours = part(time, 1) * 24 + part(time, 2);
        return Span.seconds((hours * 60 + part(time, 3)) * 60 + part(time, 4));
    }

    /** This node's share. squeue gives the sum, and a minimum that may be for each node or for each CPU. */
    LimitValues.@Nullable Memory memory(int slots) {
        String granted = resources().get("mem");
        Size total = granted == null ? Size.ZERO : size(granted);
        if (total.equals(Size.ZERO)) {
            return null;
        }
        Size minimum = size(get(Field.MIN_MEMORY));
        if (minimum.times(nodes()).equals(total)) {
            return new LimitValues.Memory(minimum, false);
        }
        if (minimum.times(count("cpu")).equals(total)) {
            return new LimitValues.Memory(minimum, true);
        }
        // Whole nodes, or memory for each GPU. On several nodes the shares are unknown, but none exceeds the sum.
        boolean byCpu = nodes() > 1 && !minimum.equals(Size.ZERO);
        return new LimitValues.Memory(byCpu ? new Size(total.times(slots).bytes() / count("cpu")) : total, false);
    }

    private int count(String resource) {
        Integer count = Ints.tryParse(resources().getOrDefault(resource, ""));
        return count == null ? 1 : Math.max(1, count);
    }

    private Map<String, String> resources() {
        return Splitter.on(',')
                .splitToStream(get(Field.RESOURCES))
                .map(Splitter.on('=').limit(2)::splitToList)
                .filter(pair -> pair.size() == 2)
                .collect(Collectors.toMap(pair -> pair.get(0), pair -> pair.get(1), (first, second) -> first));
    }

    /** Slurm's bare numbers are MiB. */
    private static Size size(String text) {
        Long mebibytes = Longs.tryParse(text);
        return mebibytes == null ? Size.parse(text) : Size.mebibytes(mebibytes);
    }

    private static long part(Matcher time, int group) {
        return time.group(group) == null ? 0 : Long.parseLong(time.group(group));
    }
}
