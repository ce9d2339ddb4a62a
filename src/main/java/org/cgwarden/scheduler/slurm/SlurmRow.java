package org.cgwarden.scheduler.slurm;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.scheduling.HostList;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.scheduler.SchedulerText;
import org.jspecify.annotations.Nullable;

/**
 * One job as squeue shows it. Only the last field may hold an owner's text. {@code asked} and {@code answered} are the
 * times at which squeue began and ended.
 */
record SlurmRow(Map<Field, String> fields, Instant asked, Instant answered) {
    private static final Pattern STATUS_AND_SIGNAL = Pattern.compile("([0-9]{1,3}):([0-9]{1,3})");
    private static final Pattern TIME = Pattern.compile("(?:(?:([0-9]{1,6})-)?([0-9]{1,6}):)?([0-9]{1,6}):([0-9]{2})");
    private static final Set<String> WAITING = Set.of("PENDING", "REQUEUE_HOLD", "SPECIAL_EXIT");
    private static final Set<String> ENDED = Set.of(
            "COMPLETED",
            "CANCELLED",
            "FAILED",
            "TIMEOUT",
            "NODE_FAIL",
            "PREEMPTED",
            "BOOT_FAIL",
            "DEADLINE",
            "OUT_OF_MEMORY");

    /** Parts a job's name from its command. The owner writes both, and either may hold a bar. */
    private static final char BEFORE_COMMAND = '\u001f';

    /** The columns, by their names in squeue's --Format. The admin's comment is free text, so it comes last. */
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
        NODES("NodeList"),
        TASKS("NumTasks"),
        STEPS_STATUS("DerivedEC"),
        PREEMPTED("PreemptTime"),
        START("StartTime"),
        END("EndTime"),
        USED("TimeUsed"),
        LEADER("HetJobID"),
        COMPONENT("HetJobOffset"),

        ADMIN_COMMENT("admin_comment");

        private final String column;

        Field(String column) {
            this.column = column;
        }
    }

    /** The columns that the agent asks for only at a job's start. Text that an owner wrote comes last. */
    enum Label {
        ACCOUNT("Account"),
        QOS("QOS"),
        SHARING("OverSubscribe"),
        CPUS_PER_TASK("cpus-per-task"),
        CPUS_PER_GPU("cpus-per-tres"),
        MEMORY_PER_GPU("mem-per-tres"),
        NAME("Name");

        private final String column;

        Label(String column) {
            this.column = column;
        }
    }

    /**
     * The argument for squeue's --Format. With {@code labels}, the labels and the command replace the admin's comment.
     */
    static String format(boolean labels) {
        String last = labels
                ? Stream.of(Label.values()).map(label -> label.column).collect(Collectors.joining(":|,")) + ":"
                        + BEFORE_COMMAND + ",Command"
                : Field.ADMIN_COMMENT.column;
        return Stream.of(Field.values())
                .map(field -> field != Field.ADMIN_COMMENT ? field.column + ":|" : last + ":")
                .collect(Collectors.joining(","));
    }

    /**
     * Picks the job's row. One task of an array has the array's own number, and for that number squeue lists every
     * task.
     */
    static Optional<SlurmRow> find(String output, JobId job, Instant asked, Instant answered) {
        Field[] names = Field.values();
        return output.lines()
                .filter(line -> line.startsWith(job + "|"))
                .map(Splitter.on('|').limit(names.length).trimResults()::splitToList)
                .filter(values -> values.size() == names.length)
                .findFirst()
                .map(values -> new SlurmRow(
                        IntStream.range(0, names.length)
                                .boxed()
                                .collect(Collectors.toMap(at -> names[at], values::get)),
                        asked,
                        answered));
    }

    String get(Field field) {
        return fields.getOrDefault(field, "");
    }

    /** The id that squeue shows by default: {@code 8}, {@code 8_4} or {@code 8+1}. */
    JobId id() {
        if (leader().isPresent()) {
            return new JobId(get(Field.LEADER) + "+" + get(Field.COMPONENT));
        }
        return new JobId(number(Field.TASK) == null ? get(Field.JOB) : get(Field.ARRAY) + "_" + get(Field.TASK));
    }

    /** The number of a heterogeneous job's first component, which holds its script. */
    Optional<JobId> leader() {
        return Optional.ofNullable(number(Field.LEADER))
                .filter(leader -> leader > 0 && number(Field.COMPONENT) != null)
                .map(leader -> new JobId(leader.toString()));
    }

    /** Empty unless squeue was asked for the labels. */
    String get(Label label) {
        String labels = Splitter.on(BEFORE_COMMAND)
                .splitToList(get(Field.ADMIN_COMMENT))
                .get(0);
        List<String> texts = Splitter.on('|').limit(Label.values().length).splitToList(labels);
        String text = texts.size() < Label.values().length
                ? ""
                : texts.get(List.of(Label.values()).indexOf(label));
        return text.equals("(null)") ? "" : text;
    }

    /**
     * Whether a job without a script is known to come from srun, which names its job after the command. In newer
     * releases salloc reports a command too, and neither squeue nor a documented variable tells {@code srun -J} from
     * {@code salloc -J}.
     */
    boolean isNamedAfterItsCommand() {
        String all = get(Field.ADMIN_COMMENT);
        String name = get(Label.NAME);
        return !name.isEmpty() && (all.endsWith(BEFORE_COMMAND + name) || all.endsWith("/" + name));
    }

    Labels labels() {
        return new Labels(get(Label.NAME), get(Label.ACCOUNT), get(Label.QOS));
    }

    SlurmRow withoutComment() {
        return new SlurmRow(Maps.filterKeys(fields, field -> field != Field.ADMIN_COMMENT), asked, answered);
    }

    HostList hosts() {
        return new HostList(get(Field.NODES));
    }

    boolean hasSeveralTasks() {
        return nodes() > 1 || Objects.requireNonNullElse(number(Field.TASKS), 1L) > 1;
    }

    /** Slurm 22.05 prints a wait status, and later releases the status and the signal. */
    @Nullable
    Integer waitStatus(Field field) {
        Matcher parts = STATUS_AND_SIGNAL.matcher(get(field));
        return parts.matches()
                ? Integer.valueOf(Integer.parseInt(parts.group(1)) << 8 | Integer.parseInt(parts.group(2)))
                : Ints.tryParse(get(field));
    }

    boolean wasPreempted() {
        return get(Field.STATE).equals("PREEMPTED") || Objects.requireNonNullElse(number(Field.PREEMPTED), 0L) > 0;
    }

    SchedulerStatus schedulerStatus(@Nullable Attempt attempt) {
        if (!isAttempt(attempt)) {
            return SchedulerStatus.of(isCompleting() ? Listing.LISTED : Listing.GONE);
        }
        Listing listing =
                !isRunning() ? Listing.GONE : get(Field.STATE).equals("SUSPENDED") ? Listing.SUSPENDED : Listing.LISTED;
        return new SchedulerStatus(listing, suspendedFor(), timeLimit()).withEndedAt(endedAt());
    }

    /** For a job that runs or waits, squeue's EndTime is only a forecast. */
    private @Nullable Instant endedAt() {
        return isCompleting() || hasEnded() ? pastTime(get(Field.END)) : null;
    }

    boolean hasEnded() {
        return ENDED.contains(get(Field.STATE));
    }

    /** For a job that has ended: whether Slurm stopped it. */
    boolean wasStopped() {
        return !Set.of("COMPLETED", "FAILED", "OUT_OF_MEMORY").contains(get(Field.STATE));
    }

    /** Reads seconds since 1970, which Slurm's commands are told to print. Null for a time in the future. */
    static @Nullable Instant pastTime(@Nullable String text) {
        Long seconds = text == null ? null : Longs.tryParse(text);
        return seconds == null || seconds < 1 || seconds > Instant.now().getEpochSecond() + 1
                ? null
                : Instant.ofEpochSecond(seconds);
    }

    /**
     * How long the job was suspended: the time since its start that Slurm does not count as used. Null if squeue's own
     * slowness could explain the difference.
     */
    private @Nullable Span suspendedFor() {
        Long start = number(Field.START);
        Long end = isRunning() && !isCompleting() ? null : number(Field.END);
        Span used = time(Field.USED);
        if (start == null || used == null) {
            return null;
        }
        long unbroken = start + (long) used.toSeconds();
        return Objects.requireNonNullElse(end, asked.getEpochSecond()) > unbroken
                ? Span.seconds(Math.max(0, Objects.requireNonNullElse(end, answered.getEpochSecond()) - unbroken))
                : null;
    }

    @Nullable
    Long number(Field field) {
        return Longs.tryParse(get(field));
    }

    boolean isRunning() {
        return !WAITING.contains(get(Field.STATE)) && !hasEnded();
    }

    boolean isCompleting() {
        return get(Field.STATE).equals("COMPLETING");
    }

    boolean isAttempt(@Nullable Attempt attempt) {
        return attempt == null || attempt.token().equals(get(Field.RESTARTS));
    }

    boolean hasReason(String reason) {
        return get(Field.REASON).equals(reason);
    }

    /** In a heterogeneous job, only the first component runs the script. */
    boolean runsScriptOn(String node) {
        return hasScript()
                && get(Field.BATCH_HOST).equals(node)
                && leader().map(leader -> leader.text().equals(get(Field.JOB))).orElse(true);
    }

    boolean hasScript() {
        return !get(Field.IS_BATCH).equals("0");
    }

    /** Slurm lists GPUs among a job's resources only if AccountingStorageTRES names them. */
    boolean hasGpus() {
        return resources().keySet().stream().anyMatch(name -> name.matches("gres[/:](gpu|shard|mps).*"));
    }

    boolean hasAdminComment() {
        return !Set.of("", "(null)").contains(get(Field.ADMIN_COMMENT));
    }

    int nodes() {
        return count("node");
    }

    Span timeLimit() {
        return Objects.requireNonNullElse(time(Field.TIME_LIMIT), Span.UNLIMITED);
    }

    private @Nullable Span time(Field field) {
        Matcher time = TIME.matcher(get(field));
        if (!time.matches()) {
            return null;
        }
        long hours = part(time, 1) * 24 + part(time, 2);
        return Span.seconds((hours * 60 + part(time, 3)) * 60 + part(time, 4));
    }

    Size allMemory() {
        return size(resources().getOrDefault("mem", "0"));
    }

    Size minimumMemory() {
        return size(get(Field.MIN_MEMORY));
    }

    int count(String resource) {
        Integer count = Ints.tryParse(resources().getOrDefault(resource, ""));
        return count == null ? 1 : Math.max(1, count);
    }

    private Map<String, String> resources() {
        return SchedulerText.byKey(get(Field.RESOURCES), ',');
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
