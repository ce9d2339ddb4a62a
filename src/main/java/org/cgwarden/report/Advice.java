package org.cgwarden.report;

import com.google.common.collect.Comparators;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.Count;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.Insight;
import org.cgwarden.model.usage.KnownProgram;
import org.cgwarden.model.usage.Programs;
import org.jspecify.annotations.Nullable;

/** Tells a job's owner what to do next time. Each piece of advice is given only if the record holds evidence for it. */
final class Advice {
    /** A GPU is called idle only if it was idle in every sample, and there were at least this many. */
    private static final int FEWEST_GPU_SAMPLES = 3;
    /** The owner of a job that held this share of its limit is warned, but gets no option to paste. */
    private static final double CLOSE_TO_LIMIT = 0.85;

    /**
     * A job wanted more CPUs if two shares add up to this: how busy its CPUs were, and for how much of its run a thread
     * waited for a CPU.
     */
    private static final double CPUS_TOO_FEW = 1.25;
    /** Where the kernel does not count waits, a job wanted more CPUs if its own were this busy. */
    private static final double CPUS_FULL = 0.75;

    /** Java takes this part of the limit for its heap, unless -Xmx says otherwise. */
    private static final int JAVA_HEAP_DIVISOR = 4;

    /** A job that held less than this share of its Java heap did not run out of heap. */
    private static final double HEAP_NEARLY_FULL = 0.7;

    /**
     * One sentence of advice.
     *
     * @param option what the owner can paste into the next request, if anything
     * @param saves whether the advice is to ask for less
     */
    record Piece(String text, @Nullable String option, boolean saves) {
        static Piece saying(String text) {
            return new Piece(text, null, false);
        }

        @Override
        public String toString() {
            return text + (option == null ? "" : " (" + option + ")");
        }
    }

    private final JobRecord job;
    private final Needs needs;
    private final String subject;
    private final boolean finishing;
    private final Dialect dialect;
    private final List<Piece> pieces = new ArrayList<>();

    private Advice(JobRecord job, Needs needs, String subject, boolean finishing) {
        this.finishing = finishing;
        this.subject = subject;
        this.job = job;
        this.needs = needs;
        dialect = Dialect.of(job);
    }

    static List<Piece> on(JobRecord job) {
        return on(job, false);
    }

    /**
     * {@code finishing} says that the job's script has just ended. One request serves all nodes of a job and all tasks
     * of an array, so the record of one node or task never gives advice to ask for less.
     */
    static List<Piece> on(JobRecord job, boolean finishing) {
        boolean part = job.facts().spread() != null || job.facts().id().array().isPresent();
        return new Advice(job, part ? Needs.DOUBT : Needs.of(job, finishing), "the job", finishing).all();
    }

    /**
     * Advises on several runs of one request. {@code job} is the fullest run, and the advice calls it {@code subject}.
     */
    static List<Piece> on(JobRecord job, Needs needs, String subject) {
        return new Advice(job, needs, subject, false).all();
    }

    private List<Piece> all() {
        if (job.bearsAdvice()) {
            leftRunning();
            refusedForks();
            javaHeap();
            moreMemory();
            waits();
            tooManyThreads();
            idleGpus();
            pieces.addAll(Savings.on(job, needs, subject));
        }
        return pieces;
    }

    private void leftRunning() {
        int left = job.leftRunning();
        if (left > 0 && (finishing || job.verdict() != null)) {
            say(Text.count(left, "process") + (left == 1 ? " was" : " were")
                    + " still running when the script ended, and " + (left == 1 ? "was" : "were")
                    + " ended with it: end the script with \"wait\"");
        }
    }

    /**
     * Points to Java's heap if the job may have failed with a nearly full heap, while it used under half of its limit.
     * Only the job's own output can tell whether Java really ran out of heap.
     */
    private void javaHeap() {
        Programs programs = job.usage().insight().programs();
        Size held = job.usage().memory().needed();
        Size limit = job.limits().memory().value();
        boolean mayHaveFailed = job.verdict() == null
                ? finishing
                : job.endedAs(Reason.COMPLETED) && !Objects.equals(job.exitStatus(), 0);
        if (!mayHaveFailed
                || held == null
                || !programs.seen().contains(KnownProgram.JAVA)
                || limit.isUnlimited()
                || job.oomKills() > 0) {
            return;
        }
        Size heap = Objects.requireNonNullElse(programs.javaHeap(), new Size(limit.bytes() / JAVA_HEAP_DIVISOR));
        if (held.bytes() >= HEAP_NEARLY_FULL * heap.bytes()
                && limit.exceeds(held.times(2))
                && heap.times(2).exceeds(held)) {
            say(
                    programs.javaHeap() == null
                            ? "Java takes only a quarter of the limit for its heap, " + heap
                                    + " here. If it ran out of heap, give it -XX:MaxRAMPercentage=75"
                            : "-Xmx allowed Java a heap of only " + heap + ". If it ran out of heap, raise -Xmx");
        }
    }

    private void refusedForks() {
        long refused = Objects.requireNonNullElse(job.usage().tasks().refusedForks(), 0L);
        Limit<Count> pids = job.limits().pids();
        if (refused > 0) {
            say(subject + " was refused " + Text.count(refused, "fork")
                    + (pids.isSet() ? " at its limit of " + pids.value() + " processes and threads" : "")
                    + ": start fewer at once"
                    + (dialect == Dialect.PLAIN && pids.isSet() && !pids.capped() ? ", or raise --pids" : ""));
        }
    }

    private void moreMemory() {
        Limit<Size> limit = job.limits().memory();
        if (!limit.isSet() || job.endedAs(Reason.MEMORY_LIMIT)) {
            return;
        }
        Insight insight = job.usage().insight();
        Size swap = Objects.requireNonNullElse(insight.swapPeak(), Size.ZERO);
        Size resident = Objects.requireNonNullElse(new MemoryUse(job).resident(), Size.ZERO);
        // Swap counts only if the job swapped at its own limit, and not because the node was short of memory.
        boolean spilt = swap.bytes() > 0 && Slowness.isAtLimit(job);
        Size held = spilt ? limit.value().plus(swap) : resident;
        if (Slowness.of(job).stream().anyMatch(slow -> slow.kind() == Slowness.Kind.THRASHING)) {
            Size files = insight.footprint() == null
                    ? Size.ZERO
                    : insight.footprint().files();
            askForMore(
                    subject + " needs room for the files that it reads again",
                    Comparators.max(limit.value().times(2), withMargin(held.plus(files))));
        } else if (job.oomKills() > 0 && new MemoryUse(job).cameNearLimit()) {
            askForMore(
                    "a process was killed at the job's memory limit of " + limit.value()
                            + (job.watched() ? ", or at a lower limit of one step" : ""),
                    limit.value().plus(swap).times(2));
        } else if (held.exceeds(limit.value())) {
            askForMore(
                    subject + " held " + held + (spilt ? " with swap" : "") + ", over its " + limit.value(),
                    withMargin(held));
        } else if (held.bytes() >= CLOSE_TO_LIMIT * limit.value().bytes()) {
            // No option, since a program that sizes itself by the limit would be told to grow for ever.
            say(subject + " held " + held + ", close to its " + limit.value()
                    + insight.programs()
                            .oneThat(KnownProgram.Sizing.FILLS)
                            .map(program ->
                                    ": " + program.word() + " takes nearly all that it is given, and needs no more")
                            .orElse(": a run with more data may need more memory"));
        }
    }

    /** Adds a quarter. */
    static Size withMargin(Size size) {
        return new Size(size.bytes() / 4).times(5);
    }

    private void askForMore(String finding, Size enough) {
        pieces.add(
                job.limits().memory().capped()
                        ? new Piece(finding + ", and the site allows no more here: use less memory", null, false)
                        : new Piece(
                                finding + ": ask for more memory",
                                dialect.askForMemory(enough, Savings.slots(job, needs), job),
                                false));
    }

    private void waits() {
        for (Slowness slow : job.wasKilled() ? List.<Slowness>of() : Slowness.of(job)) {
            switch (slow.kind()) {
                case IO -> say("use a faster or local disk, or fewer and larger reads and writes");
                case PINNED -> say("let it use all its CPUs: look for taskset, OMP_PLACES or an srun with fewer CPUs");
                case SHARED_CPUS -> say("other work runs on its CPUs: tell the admins, or use another node");
                case SWAPPING -> {
                    if (!Slowness.isAtLimit(job)) {
                        say("the node is short of memory: tell the admins, or use another node");
                    }
                }
                case THRASHING -> {}
            }
        }
    }

    /** Adds a piece that has no option to paste. */
    private void say(String text) {
        pieces.add(Piece.saying(text));
    }

    /** Busy threads are too many if they are at least twice the CPUs held, and at least two more than those. */
    private void tooManyThreads() {
        int busy = Objects.requireNonNullElse(job.usage().tasks().busyThreads(), 0);
        int held = Math.max(job.facts().slots(), job.cpusHeld());
        Span active = job.active();
        if (busy >= 2 * held
                && busy >= held + 2
                && active != null
                && !Needs.SHORTEST_ENDED.exceeds(active)
                && wasShortOfCpus(held, active)) {
            // This option is not offered for pasting, because the node may not have so many CPUs.
            String more = dialect.askForSlots(Needs.slotsFor(job, busy), job);
            say(busy + " busy threads ran on " + Words.slots(job.facts().slots(), job) + ": run only " + held
                    + ", or ask for more " + dialect.slot() + "s" + (more == null ? "" : " (" + more + ")"));
        }
    }

    /**
     * Judges the whole run, because many threads may have been busy only for a moment, as when Java starts.
     */
    private boolean wasShortOfCpus(int held, Span active) {
        double used = Needs.busyCpus(job) / held;
        Span waited = job.usage().insight().waitCounters().cpuWait();
        return waited == null ? used >= CPUS_FULL : used + waited.toSeconds() / active.toSeconds() >= CPUS_TOO_FEW;
    }

    /** Offers no option to paste: samples can miss a short use of a GPU, and the job would fail without that GPU. */
    private void idleGpus() {
        List<GpuUse> held = job.usage().gpus().held();
        long idle = held.stream()
                .filter(gpu -> gpu.samples() >= FEWEST_GPU_SAMPLES && Objects.equals(gpu.utilization(), 0.0))
                .count();
        if (idle > 0 && (job.verdict() == null || !job.hasFailed())) {
            say((held.size() == 1
                            ? "its GPU was"
                            : idle + " of its " + held.size() + " GPUs " + (idle == 1 ? "was" : "were"))
                    + " idle in every sample: check that the program uses " + (idle == 1 ? "it" : "them")
                    + ", or ask for "
                    + (idle == held.size() ? "no GPU" : Text.count(held.size() - idle, "GPU")));
        }
    }
}
