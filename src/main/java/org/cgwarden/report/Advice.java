package org.cgwarden.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.Count;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Limit;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.jspecify.annotations.Nullable;

/** What to ask for next time. Each piece needs its own evidence, and without it there is none. */
final class Advice {
    private static final Span SHORTEST_ENDED = Span.seconds(2);
    private static final Span SHORTEST_RUNNING = Span.seconds(600);
    private static final double CLOSE_TO_LIMIT = 0.85;
    private static final int FEWEST_SAMPLES = 3;
    private static final Size LEAST_SAVING = Size.mebibytes(100);

    private final JobRecord job;
    private final Dialect dialect;
    private final MemoryUse memory;
    private final List<String> pieces = new ArrayList<>();

    private Advice(JobRecord job) {
        this.job = job;
        this.dialect = Dialect.of(job);
        this.memory = new MemoryUse(job);
    }

    static List<String> on(JobRecord job) {
        List<String> pieces = onCpus(job);
        pieces.addAll(onMemory(job));
        return pieces;
    }

    static List<String> onCpus(JobRecord job) {
        Advice advice = new Advice(job);
        if (job.isUnderstood()) {
            advice.refusedForks();
            advice.tooManyThreads();
            advice.idleSlots();
        }
        return advice.pieces;
    }

    static List<String> onMemory(JobRecord job) {
        Advice advice = new Advice(job);
        if (job.isUnderstood()) {
            advice.closeToMemoryLimit();
            advice.idleMemory();
        }
        return advice.pieces;
    }

    /** A job that failed, or has hardly begun, says little about what a whole run takes. */
    private boolean showedItsNeeds() {
        if (Objects.requireNonNullElse(job.usage().memory().oomKills(), 0L) > 0) {
            return false;
        }
        if (job.verdict() == null || job.endedAs(Reason.ENDED_BY_SCHEDULER)) {
            return !SHORTEST_RUNNING.exceeds(job.active());
        }
        return job.endedAs(Reason.COMPLETED)
                && Objects.requireNonNullElse(job.exitStatus(), 0) == 0
                && !SHORTEST_ENDED.exceeds(job.active());
    }

    private void refusedForks() {
        long refused = Objects.requireNonNullElse(job.usage().tasks().refusedForks(), 0L);
        Limit<Count> pids = job.limits().pids();
        if (refused > 0) {
            pieces.add("the job was refused " + Text.count(refused, "fork")
                    + (pids.isSet() ? " at its limit of " + pids.value() + " processes and threads" : "")
                    + ": start fewer at once"
                    + (dialect == Dialect.PLAIN && pids.isSet() && !pids.capped() ? ", or raise --pids" : ""));
        }
    }

    private void closeToMemoryLimit() {
        Limit<Size> limit = job.limits().memory();
        Size resident = memory.resident();
        if (resident == null
                || !limit.isSet()
                || resident.bytes() < CLOSE_TO_LIMIT * limit.value().bytes()
                || job.endedAs(Reason.MEMORY_LIMIT)) {
            return;
        }
        String finding = "the job held " + resident + ", " + (resident.exceeds(limit.value()) ? "over" : "close to")
                + " its " + limit.value();
        if (Objects.requireNonNullElse(job.usage().memory().oomKills(), 0L) > 0) {
            // What the victim would have taken is not known, so no figure has a basis.
            pieces.add(finding + ", and the kernel killed a process: "
                    + (limit.capped() ? "use less memory" : "ask for more memory"));
            return;
        }
        Size enough = new Size(Math.max(resident.bytes(), limit.value().bytes()) / 4 * 5);
        pieces.add(
                limit.capped()
                        ? finding + ", and the site allows no more here: take care that it does not grow"
                        : finding + ": ask for more memory"
                                + suchAs(dialect.askForMemory(enough, advisedSlots(), job)));
    }

    private void tooManyThreads() {
        int busy = Objects.requireNonNullElse(job.usage().tasks().busyThreads(), 0);
        int held = heldCpus();
        if (busy >= 2 * held && busy >= held + 2 && !SHORTEST_ENDED.exceeds(job.active())) {
            pieces.add(busy + " busy threads ran on " + Text.count(job.facts().slots(), "slot") + ": run only " + held
                    + ", or ask for more slots" + suchAs(dialect.askForSlots(slotsFor(busy))));
        }
    }

    private void idleSlots() {
        long enough = advisedSlots();
        int slots = job.facts().slots();
        if (enough < slots) {
            Size perSlot = job.limits().memoryPerSlot();
            Size needed = memory.needed();
            boolean memoryWouldShrink = perSlot != null && needed != null && needed.exceeds(perSlot.times(enough));
            pieces.add("the job asked for " + slots + " slots and kept " + Decimals.rounded(busyCpus(), 1)
                    + " CPUs busy: ask for fewer slots" + suchAs(dialect.askForSlots(enough))
                    + (memoryWouldShrink ? ", with more memory for each" : ""));
        }
    }

    /** The slots that the job had, unless half of them would have done. */
    private long advisedSlots() {
        int slots = job.facts().slots();
        if (job.usage().cpu().total() == null || !showedItsNeeds()) {
            return slots;
        }
        // Threads that wanted a CPU count too: the job may work in bursts, or have shared its CPUs.
        int busy = Objects.requireNonNullElse(job.usage().tasks().busyThreads(), 0);
        long enough = slotsFor(Math.max(busy, Math.max(1, Math.ceil(busyCpus() - 0.1))));
        return enough * 2 <= slots ? enough : slots;
    }

    private double busyCpus() {
        return Objects.requireNonNullElse(job.usage().cpu().total(), Span.ZERO).toSeconds()
                / job.active().toSeconds();
    }

    private void idleMemory() {
        Size limit = job.limits().memory().value();
        Size needed = memory.needed();
        // The peak is an upper bound. Samples are a lower one, so they need more room and must not be few.
        boolean bounded = memory.peak() != null && !memory.peakIsCache();
        if (!showedItsNeeds()
                || needed == null
                || limit.isUnlimited()
                || (!bounded && job.usage().memory().samples() < FEWEST_SAMPLES)
                || needed.times(bounded ? 4 : 8).exceeds(limit)
                || needed.plus(LEAST_SAVING).exceeds(limit)) {
            return;
        }
        String option = dialect.askForMemory(
                new Size(needed.bytes() / 2 * (bounded ? 3 : 6)).plus(Size.mebibytes(16)), advisedSlots(), job);
        if (option != null) {
            pieces.add("the job used " + needed + " of its " + limit + (bounded ? "" : ", not counting file cache")
                    + ": ask for less memory" + suchAs(option));
        }
    }

    private int heldCpus() {
        return Math.max(job.facts().slots(), job.cpusHeld());
    }

    /** A slot may be a whole core of several CPUs. */
    private long slotsFor(double cpus) {
        return (long) Math.ceil(cpus * job.facts().slots() / heldCpus());
    }

    private static String suchAs(@Nullable String option) {
        return option == null ? "" : " (" + option + ")";
    }
}
