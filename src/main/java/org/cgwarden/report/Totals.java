package org.cgwarden.report;

import static org.cgwarden.model.Nullables.both;

import com.google.common.collect.Comparators;
import com.google.common.math.LongMath;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BinaryOperator;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Count;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Idle;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Suspended;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.Insight;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.model.usage.WaitCounters;
import org.jspecify.annotations.Nullable;

/** Adds up the records of a job's nodes, or of an array's tasks, without keeping them. */
public final class Totals {
    /** If no part was killed, the part whose reason comes first in this list gives the whole job its reason. */
    private static final List<Reason> TELLING = List.of(
            Reason.UNKNOWN,
            Reason.LOST,
            Reason.SIGNALLED,
            Reason.ENDED_BY_SCHEDULER,
            Reason.ABANDONED,
            Reason.RELEASED,
            Reason.COMPLETED);

    private static final int MOST_WARNINGS = 20;

    private final Set<String> nodes = new TreeSet<>();
    private final Set<String> exceeded =
            new TreeSet<>(Comparator.comparing(Totals::reason).thenComparing(Comparator.naturalOrder()));
    private final Set<Warning> warnings = new LinkedHashSet<>();
    private JobRecord decisive;
    private Usage usage;
    private Limits limits;
    private Instant started;
    private Instant ended = Instant.MIN;
    private JobRecord leastFinished;
    private @Nullable Span wall = Span.ZERO;
    private @Nullable Span suspended = Span.ZERO;
    private Idle idle;
    private int slots;
    private @Nullable Double heldSeconds = 0.0;

    public Totals(JobRecord first) {
        decisive = first;
        leastFinished = first;
        usage = first.usage();
        idle = first.idle();
        limits = first.limits();
        started = first.facts().started();
        count(first);
    }

    public void add(JobRecord part) {
        if (Comparator.comparingInt(Totals::rank).thenComparing(Totals::end).compare(part, decisive) < 0) {
            decisive = part;
        }
        usage = sum(usage, part.usage());
        idle = new Idle(
                both(idle.job(), part.idle().job(), Comparators::min),
                both(idle.gpus(), part.idle().gpus(), Comparators::min));
        limits = sum(limits, part.limits());
        started = Comparators.min(started, part.facts().started());
        count(part);
    }

    private void count(JobRecord part) {
        nodes.add(part.facts().node());
        part.wording().exceeded().stream()
                .limit(MOST_WARNINGS - exceeded.size())
                .forEach(exceeded::add);
        Words.addFew(warnings, part.warnings(), MOST_WARNINGS);
        ended = Comparators.max(ended, end(part));
        leastFinished = part.phase().compareTo(leastFinished.phase()) < 0 ? part : leastFinished;
        wall = both(wall, part.wall(), Comparators::max);
        suspended = both(suspended, part.suspended().total(), Comparators::max);
        slots += part.facts().slots();
        heldSeconds = both(heldSeconds, part.cpuSecondsHeld(), Double::sum);
    }

    /** The part that gives the whole job its reason: the first part that was killed, if any was. */
    public JobRecord decisive() {
        return decisive;
    }

    public @Nullable Double efficiency() {
        Span used = usage.cpu().total();
        return used == null || heldSeconds == null || heldSeconds == 0
                ? null
                : Math.min(1, used.toSeconds() / heldSeconds);
    }

    /** The sums of usage, slots and limits, with the longest wall time and the decisive part's outcome. */
    public JobRecord record(JobId id) {
        JobFacts lead = decisive.facts();
        JobRecord.Wording words = decisive.wording();
        return new JobRecord(
                new JobFacts(
                        lead.key(),
                        id,
                        lead.attempt(),
                        String.join(",", nodes),
                        lead.user(),
                        lead.uid(),
                        lead.queue(),
                        lead.origin(),
                        slots,
                        lead.mode(),
                        started,
                        lead.labels()),
                null,
                decisive.watched(),
                limits,
                leastFinished.phase(),
                decisive.verdict(),
                decisive.exitStatus(),
                ended.equals(Instant.MAX) ? null : ended,
                wall,
                new Suspended(suspended, decisive.suspended().now()),
                idle,
                usage.with(usage.insight().with(decisive.usage().insight().processes())),
                exceeded.stream().map(Totals::reason).toList(),
                List.copyOf(warnings),
                decisive.message(),
                new JobRecord.Wording(
                        words.scheduler(),
                        words.mode(),
                        leastFinished.wording().state(),
                        words.reason(),
                        List.copyOf(exceeded)));
    }

    private static Reason reason(String word) {
        return Keyword.read(Reason.class, word);
    }

    private static Instant end(JobRecord part) {
        return Objects.requireNonNullElse(part.ended(), Instant.MAX);
    }

    private static int rank(JobRecord part) {
        Verdict verdict = part.verdict();
        if (verdict == null) {
            // A failed node leaves a record that says "running". The other nodes' records tell of the failure, so they
            // rank before that record.
            return 4 + 3 * TELLING.indexOf(Reason.ENDED_BY_SCHEDULER) + 1;
        }
        if (verdict.reason().isKill()) {
            return verdict.reason() == Reason.KILLED ? 1 : 0;
        }
        boolean failed = Objects.requireNonNullElse(part.exitStatus(), 0) != 0;
        return 4 + 3 * TELLING.indexOf(verdict.reason()) - (failed ? 1 : 0);
    }

    private static Limits sum(Limits a, Limits b) {
        return new Limits(
                sum(a.memory(), b.memory(), Size::plus),
                sum(a.swap(), b.swap(), Size::plus),
                sum(a.cpuTime(), b.cpuTime(), Span::plus),
                sum(a.cpuTimeSoft(), b.cpuTimeSoft(), Span::plus),
                a.wallTime(),
                a.wallLeftToScheduler(),
                sum(a.pids(), b.pids(), (x, y) -> new Count(LongMath.saturatedAdd(x.value(), y.value()))),
                a.idleTime(),
                a.gpuIdleTime());
    }

    private static <T extends Amount<T>> Limit<T> sum(Limit<T> a, Limit<T> b, BinaryOperator<T> plus) {
        T perSlot = Objects.equals(a.perSlot(), b.perSlot()) ? a.perSlot() : null;
        return new Limit<>(plus.apply(a.value(), b.value()), a.source(), a.capped() && b.capped(), perSlot);
    }

    private static Usage sum(Usage a, Usage b) {
        Usage.Memory x = a.memory();
        Usage.Memory y = b.memory();
        return new Usage(
                new Usage.Cpu(
                        both(a.cpu().total(), b.cpu().total(), Span::plus),
                        both(a.cpu().user(), b.cpu().user(), Span::plus),
                        both(a.cpu().system(), b.cpu().system(), Span::plus)),
                new Usage.Memory(
                        both(x.peak(), y.peak(), Size::plus),
                        both(x.needed(), y.needed(), Size::plus),
                        both(x.kernel(), y.kernel(), Size::plus),
                        both(x.mostResident(), y.mostResident(), MemorySample::plus),
                        both(x.latest(), y.latest(), MemorySample::plus),
                        null,
                        Math.min(x.samples(), y.samples()),
                        both(x.oomKills(), y.oomKills(), Long::sum)),
                new Usage.Tasks(
                        both(a.tasks().refusedForks(), b.tasks().refusedForks(), Long::sum),
                        both(a.tasks().busyThreads(), b.tasks().busyThreads(), Integer::sum),
                        null,
                        null),
                Insight.NONE.with(
                        WaitCounters.UNKNOWN,
                        null,
                        both(a.insight().swapPeak(), b.insight().swapPeak(), Size::plus)),
                Gpus.NONE);
    }
}
