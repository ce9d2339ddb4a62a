package org.cgwarden.report;

import com.google.common.collect.Comparators;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.scheduling.Asked;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.report.Advice.Piece;
import org.jspecify.annotations.Nullable;

/** What a job could do without next time: slots, memory, time, and a limit on its address space. */
final class Savings {
    /** A smaller saving of memory is not worth advice. */
    private static final Size LEAST_SAVING = Size.mebibytes(32);

    /** The time limit that Slurm's backfill gives a job that has none. */
    static final Span SLURMS_YEAR = Span.seconds(365L * 24 * 3600);

    private final JobRecord job;
    private final Needs needs;
    private final String subject;
    private final Dialect dialect;
    private final RequestForm request;
    private final List<Piece> pieces = new ArrayList<>();

    private Savings(JobRecord job, Needs needs, String subject) {
        this.job = job;
        this.needs = needs;
        this.subject = subject;
        dialect = Dialect.of(job);
        request = new RequestForm(job);
    }

    /** The advice calls the job {@code subject}. */
    static List<Piece> on(JobRecord job, Needs needs, String subject) {
        Savings savings = new Savings(job, needs, subject);
        savings.noAddressSpace();
        savings.fewerSlots();
        savings.lessMemory();
        savings.lessTime();
        return savings.pieces;
    }

    /** Only the advice about time, if there is any. */
    static List<Piece> onTime(JobRecord job, Needs needs, String subject) {
        Savings savings = new Savings(job, needs, subject);
        savings.lessTime();
        return savings.pieces;
    }

    /** The slots that the job will have once its owner has followed this advice. */
    static long slots(JobRecord job, Needs needs) {
        return new Savings(job, needs, "").slots();
    }

    /**
     * Points to h_vmem after a failure. A program that is refused address space says only "out of memory", although it
     * has used almost none.
     */
    private void noAddressSpace() {
        Asked.Memory space = request.addressSpace();
        boolean mayHaveFailed = job.verdict() == null
                ? !Objects.equals(job.exitStatus(), 0)
                : job.hasFailed() && (job.endedAs(Reason.COMPLETED) || job.endedAs(Reason.SIGNALLED));
        if (space != null && mayHaveFailed) {
            pieces.add(new Piece(
                    "if " + subject
                            + " failed to allocate memory, ask for h_rss in place of h_vmem, which limits each process's address space to "
                            + space.size()
                                    .times(request.factor(
                                            space.per(), job.facts().slots())) + ", used or not",
                    null,
                    false));
        }
    }

    private void fewerSlots() {
        Long enough = fewerCpus();
        if (enough == null) {
            return;
        }
        Asked.Cpus cpus = request.cpus();
        String busy = Needs.busyCpus(job) < 0.05 ? "under 0.1" : Decimals.rounded(Needs.busyCpus(job), 1);
        String kept = " and kept " + busy + (busy.equals("1") ? " CPU" : " CPUs") + " busy: ";
        if (cpus.exclusive()) {
            pieces.add(new Piece(
                    subject + " held " + Words.slots(job.facts().slots(), job) + " for " + dialect.exclusive() + kept
                            + "if it can share a node, leave that out and ask for " + Words.slots(enough, job),
                    null,
                    false));
            return;
        }
        boolean asAsked = cpus.asked() != null && cpus.grantFor(cpus.asked()) == enough;
        String option = asAsked ? null : dialect.askForSlots(slots(), job);
        String had = request.mayHaveAddedCpus() || cpus.asked() == null
                ? " had " + Words.slots(cpus.granted(), job)
                        + (request.needsCpusForMemory() ? " for its memory (MaxMemPerCPU)" : "")
                : " asked for " + Words.slots(cpus.asked(), job);
        String remedy = asAsked
                ? "less memory frees them"
                : "ask for " + (option == null ? inAll(enough) : "fewer " + dialect.slot() + "s");
        pieces.add(new Piece(subject + had + kept + remedy, option, true));
    }

    /** Slurm has no option for the CPUs of a job of several tasks: they are its tasks times the CPUs of each. */
    private String inAll(long cpus) {
        if (dialect != Dialect.SLURM) {
            return Words.slots(cpus, job);
        }
        return Objects.requireNonNullElse(request.cpus().perTask(), 1) > 1
                ? Words.slots(cpus, job) + " in all, with fewer tasks or fewer CPUs for each"
                : Text.count(cpus, "task");
    }

    /** Whether no option can lower the job's slots, so that the owner must change the job itself. */
    private boolean isLeftToOwner() {
        return request.cpus().exclusive()
                || (job.facts().hasSeveralTasks() && dialect != Dialect.GRIDENGINE && dialect != Dialect.LSF);
    }

    private long slots() {
        long had = job.facts().slots();
        Long enough = fewerCpus();
        return enough == null || isLeftToOwner() ? had : enough * had / request.cpusIn(had);
    }

    /** The CPUs to ask for, as the scheduler counts them. Null unless half of those that the job had would do. */
    private @Nullable Long fewerCpus() {
        Asked.Cpus cpus = request.cpus();
        Asked.Memory space = request.addressSpace();
        boolean unexplained = cpus.asked() != null
                && cpus.granted() > cpus.grantFor(cpus.asked())
                && !cpus.exclusive()
                && !request.mayHaveAddedCpus();
        if (needs.slots() == null || unexplained || (space != null && space.per() == Asked.Per.CPU)) {
            return null;
        }
        long had = request.cpusIn(job.facts().slots());
        long enough = Math.max(cpus.exclusive() ? needs.slots() : request.cpusIn(needs.slots()), cpusForLimits(had));
        long gpus = cpus.perGpu() == null ? 1 : Math.max(1, cpus.granted() / Math.max(1, cpus.perGpu()));
        enough = cpus.grantFor((enough + gpus - 1) / gpus * gpus);
        return enough * 2 <= (cpus.exclusive() ? job.facts().slots() : had) ? enough : null;
    }

    /**
     * The CPUs that the job needs where its memory or CPU time goes by CPU. It is left twice the CPU time that it used.
     */
    private long cpusForLimits(long had) {
        Size limit = request.limit();
        Size perCpu = request.perCpu();
        double enough;
        if (perCpu == null) {
            enough = request.cpusFor(
                    Objects.requireNonNullElse(lowerThan(limit, job.facts().slots()), limit));
        } else {
            enough = needs.memory() == null ? had : (double) needs.memory().bytes() / Math.max(1, perCpu.bytes());
        }
        Limit<Span> cpuTime = job.limits().cpuTime();
        Span used = job.usage().cpu().total();
        if (cpuTime.isSet() && used != null) {
            enough = Math.max(
                    enough, 2.0 * had * used.toSeconds() / cpuTime.value().toSeconds());
        }
        return (long) Math.ceil(enough);
    }

    /**
     * The memory that the job would get if it asked for what it needs. Null unless three quarters of the limit would
     * do, and the saving is at least {@link #LEAST_SAVING}.
     */
    private @Nullable Size lowerThan(Size limit, long slots) {
        Size enough = needs.memory();
        if (enough == null || limit.isUnlimited() || enough.times(4).exceeds(limit.times(3))) {
            return null;
        }
        Size granted = request.granted(enough, slots);
        return enough.plus(LEAST_SAVING).exceeds(limit) || !limit.exceeds(granted) ? null : granted;
    }

    private void lessMemory() {
        long had = job.facts().slots();
        long slots = slots();
        Size limit = request.limit();
        Size enough = needs.memory();
        Size perCpu = request.perCpu();
        // The owner is also told to use fewer CPUs. Less memory for each of those would be too little.
        if (enough == null || (perCpu != null && isLeftToOwner() && fewerCpus() != null)) {
            return;
        }
        Size left = perCpu == null ? limit : Comparators.min(perCpu.times(request.cpusIn(slots)), limit);
        // With the owner's old amount of memory, Slurm would add the CPUs again.
        boolean forCpus = perCpu != null && slots < had && request.mayHaveAddedCpus();
        String option = forCpus || lowerThan(left, slots) != null ? dialect.askForMemory(enough, slots, job) : null;
        if (option != null) {
            Size needed = new MemoryUse(job).needed();
            Size files = Objects.requireNonNullElse(job.usage().insight().footprint(), Footprint.NOTHING)
                    .files();
            pieces.add(new Piece(
                    subject + (needed == null ? " had " : " used " + needed + " of its ") + limit
                            + (needed != null && files.exceeds(needed) && files.exceeds(LEAST_SAVING)
                                    ? ", beside " + files + " of files that it kept using"
                                    : "")
                            + ": ask for less memory",
                    option,
                    true));
        }
    }

    /** Advises less time only if half of the limit would do. */
    private void lessTime() {
        Span limit = job.limits().wallTime().value();
        Span enough = needs.time();
        String option = enough == null
                        || limit.isUnlimited()
                        || limit.equals(SLURMS_YEAR)
                        || enough.times(2).exceeds(limit)
                ? null
                : dialect.askForTime(Reason.WALL_TIME_LIMIT, enough, job);
        if (option != null) {
            pieces.add(new Piece(
                    subject + " ran for " + job.active() + " of its " + limit + ": ask for less time", option, true));
        }
    }
}
