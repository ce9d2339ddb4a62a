package org.cgwarden.report;

import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.Idle;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Suspended;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.HostList;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.Spread;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.Insight;
import org.cgwarden.model.usage.KnownProgram;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.Programs;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.model.usage.Usage;

/** Builds records for tests. It begins as a well-behaved job of alice's: 100 s on one CPU, in 200 of its 350 MiB. */
public final class SampleJob {
    public static final Instant START = Instant.parse("2026-03-01T12:00:00Z");
    public static final Uid ALICE = new Uid(1001);
    public static final Uid BOB = new Uid(1002);

    private static final AtomicLong KEYS = new AtomicLong(0x1000);
    private static final String BUILT_IN = "the built-in default";

    private final JobId id;
    private JobKey key = new JobKey(HexFormat.of().toHexDigits(KEYS.incrementAndGet()));
    private Attempt attempt;
    private String node = "n1";
    private String user = "alice";
    private Uid uid = ALICE;
    private String queue = "short";
    private Origin origin;
    private int slots = 1;
    private CpuSet cpus = CpuSet.of(1);
    private Instant started = START;
    private Limits limits = new Limits(
            new Limit<>(
                    Size.mebibytes(350), Source.named("rule \"short\" (cgwarden.conf:12)"), false, Size.mebibytes(350)),
            new Limit<>(Size.ZERO, Source.named(BUILT_IN), false),
            new Limit<>(Span.UNLIMITED, Source.named(BUILT_IN), false),
            new Limit<>(Span.UNLIMITED, Source.named(BUILT_IN), false),
            new Limit<>(Span.UNLIMITED, Source.named(BUILT_IN), false),
            false,
            new Limit<>(Count.UNLIMITED, Source.named(BUILT_IN), false),
            new Limit<>(Span.UNLIMITED, Source.named(BUILT_IN), false),
            new Limit<>(Span.UNLIMITED, Source.named(BUILT_IN), false));
    private Verdict verdict = Verdict.of(Reason.COMPLETED);
    private Integer status = 0;
    private Span wall = Span.seconds(100);
    private boolean wallIsKnown = true;
    private Suspended suspended = Suspended.NEVER;
    private Usage.Cpu cpu = new Usage.Cpu(Span.seconds(90), Span.seconds(80), Span.seconds(10));
    private Usage.Memory memory =
            new Usage.Memory(Size.mebibytes(200), null, null, sample(190, 0, 5, 0), sample(0, 0, 5, 0), null, 5, 0L);
    private Usage.Tasks tasks = new Usage.Tasks(0L, 1, null, null);
    private Insight insight = Insight.NONE;
    private Gpus gpus = Gpus.NONE;
    private Idle idle = Idle.UNKNOWN;
    private Labels labels = Labels.NONE;
    private List<Reason> exceeded = List.of();
    private List<Warning> warnings = List.of();

    private SampleJob(String id) {
        this.id = JobId.parse(id);
    }

    public static SampleJob job(String id) {
        return new SampleJob(id);
    }

    /** In MiB. */
    public static MemorySample sample(long program, long shared, long cache, long dirty) {
        return new MemorySample(
                Size.mebibytes(program),
                Size.mebibytes(shared),
                Size.mebibytes(cache),
                Size.mebibytes(dirty),
                Size.ZERO,
                Size.ZERO,
                Size.mebibytes(program + shared + cache),
                null);
    }

    public SampleJob key(String hex) {
        key = new JobKey(hex);
        return this;
    }

    public SampleJob attempt(String token) {
        attempt = new Attempt(token);
        return this;
    }

    public SampleJob on(String name) {
        node = name;
        return this;
    }

    public SampleJob of(String name, Uid number) {
        user = name;
        uid = number;
        return this;
    }

    public SampleJob queue(String name) {
        queue = name;
        return this;
    }

    public SampleJob from(Scheduler scheduler, String nativeId) {
        origin = new Origin(scheduler, new JobId(nativeId), true, null, null, Map.of());
        return this;
    }

    public SampleJob holding(int count, String list) {
        slots = count;
        cpus = list == null ? null : CpuSet.parse(list);
        return this;
    }

    public SampleJob startedLater(long seconds) {
        started = START.plusSeconds(seconds);
        return this;
    }

    public SampleJob limits(UnaryOperator<Limits> change) {
        limits = change.apply(limits);
        return this;
    }

    public SampleJob memoryLimit(String size, boolean capped) {
        return limits(old -> old.withMemory(new Limit<>(Size.parse(size), Source.REQUEST, capped)));
    }

    public SampleJob ended(Verdict how, Integer exitStatus) {
        verdict = how;
        status = exitStatus;
        return this;
    }

    public SampleJob killed(Reason reason) {
        return ended(Verdict.of(reason), 137);
    }

    public SampleJob running() {
        return ended(null, null);
    }

    public SampleJob times(String wallTime, String cpuTime) {
        wall = Span.parse(wallTime);
        cpu = cpuTime == null ? Usage.Cpu.UNKNOWN : new Usage.Cpu(Span.parse(cpuTime), Span.parse(cpuTime), Span.ZERO);
        return this;
    }

    public SampleJob suspendedUnseen() {
        suspended = new Suspended(null, false);
        return warned(Warning.SUSPENSION_UNSEEN);
    }

    /** Its {@code ended} stays, as the time at which an agent found it over. */
    public SampleJob withoutWallTime() {
        wallIsKnown = false;
        return this;
    }

    /** A GPU for each mean utilization, which is null if unknown. */
    public SampleJob usingGpus(boolean shared, Double... busy) {
        gpus = new Gpus(
                IntStream.range(0, busy.length)
                        .mapToObj(n -> new GpuUse(
                                "/dev/nvidia" + n,
                                null,
                                busy[n],
                                null,
                                9,
                                null,
                                new GpuUse.Holding("195:" + n, n, shared)))
                        .toList(),
                false);
        return this;
    }

    public SampleJob withGpus(int count) {
        gpus = new Gpus(
                IntStream.range(0, count)
                        .mapToObj(n -> new GpuUse(
                                "/dev/nvidia" + n, null, null, null, 0, null, new GpuUse.Holding(null, null, false)))
                        .toList(),
                false);
        return this;
    }

    public SampleJob idle(Idle since) {
        idle = since;
        return this;
    }

    public SampleJob suspended(String time, boolean now) {
        suspended = new Suspended(Span.parse(time), now);
        return this;
    }

    /** As the node of that name, among those of a Slurm job. */
    public SampleJob on(String name, String all) {
        HostList nodes = new HostList(all);
        origin = new Origin(
                Scheduler.SLURM, id, true, Spread.of(name, nodes.names().size(), nodes), null, Map.of());
        return on(name);
    }

    public SampleJob memory(Usage.Memory used) {
        memory = used;
        return this;
    }

    public SampleJob memory(long peakMebibytes, MemorySample fullest) {
        return memory(
                new Usage.Memory(Size.mebibytes(peakMebibytes), null, null, fullest, sample(0, 0, 0, 0), null, 5, 0L));
    }

    public SampleJob tasks(long refusedForks, int busyThreads) {
        return tasks(new Usage.Tasks(refusedForks, busyThreads, null, null));
    }

    public SampleJob tasks(Usage.Tasks counted) {
        tasks = counted;
        return this;
    }

    /** In MiB. What it did not need of its peak was file cache. */
    public SampleJob needing(long needed, long peak) {
        return memory(new Usage.Memory(
                Size.mebibytes(peak),
                Size.mebibytes(needed),
                Size.ZERO,
                sample(needed, 0, peak - needed, 0),
                null,
                null,
                5,
                0L));
    }

    public SampleJob gpusHeld(GpuUse... held) {
        gpus = new Gpus(List.of(held), false);
        return this;
    }

    public SampleJob runs(KnownProgram program) {
        return insight(seen -> seen.with(new Programs(Set.of(program), null)));
    }

    public SampleJob insight(UnaryOperator<Insight> change) {
        insight = change.apply(insight);
        return this;
    }

    /** A point each second, in MiB. */
    public SampleJob holdingOverTime(long... mebibytes) {
        for (int index = 0; index < mebibytes.length; index++) {
            insight = insight.with(new Timeline.Point(
                    Span.seconds(index + 1), Size.mebibytes(mebibytes[index]), Span.millis(100L * index)));
        }
        return this;
    }

    public SampleJob labelled(String name, String account, String qos) {
        labels = new Labels(name, account, qos);
        return this;
    }

    public SampleJob audited(Reason... reasons) {
        exceeded = List.of(reasons);
        return this;
    }

    public SampleJob warned(String... texts) {
        return warned(Stream.of(texts)
                .map(text -> Warning.worded(Warning.Kind.OTHER, text))
                .toArray(Warning[]::new));
    }

    public SampleJob warned(Warning... all) {
        warnings = List.of(all);
        return this;
    }

    public JobRecord record() {
        Mode mode = exceeded.isEmpty() ? Mode.ENFORCE : Mode.AUDIT;
        JobRecord record = new JobRecord(
                new JobFacts(key, id, attempt, node, user, uid, queue, origin, slots, mode, started, labels),
                cpus,
                false,
                limits,
                verdict == null ? Phase.RUNNING : Phase.ENDED,
                verdict,
                status,
                verdict == null ? null : started.plusNanos(wall.nanos()),
                wallIsKnown ? wall : null,
                suspended,
                idle,
                new Usage(cpu, memory, tasks, insight, gpus),
                exceeded,
                warnings,
                null,
                null);
        return verdict == null ? record : record.withMessage(OwnerText.message(record));
    }
}
