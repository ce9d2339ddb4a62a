package org.cgwarden.report;

import com.google.common.base.Joiner;
import com.google.common.collect.Comparators;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.scheduling.Asked;
import org.cgwarden.report.listing.PastRuns;
import org.cgwarden.report.listing.PastRuns.Part;
import org.jspecify.annotations.Nullable;

/** Turns an owner's earlier runs of one name into options for the next, in the form of the newest run's request. */
public final class Suggestion {
    private PastRuns runs = PastRuns.NONE;
    private @Nullable JobRecord newest;
    private long jobs;
    /** The runs that count as evidence: those that completed, or were killed at a limit. */
    private long telling;

    private long killed;
    private @Nullable JobId lastHung;

    /** The most slots of a run that completed or was killed. */
    private int mostSlots;

    /** The highest limit on CPU time so far. A limit that killed a run counts twice. */
    private Span cpuTime = Span.ZERO;

    private boolean lackedCpuTime;

    /** The site's maximum, if a run has reached it. */
    private Size mostMemory = Size.UNLIMITED;

    private Span mostTime = Span.UNLIMITED;

    /** Takes the jobs in about the order in which they ran. */
    public void add(WholeJob job) {
        PastRuns run = PastRuns.of(job.nodes(), !job.lacksNodes());
        runs = runs.plus(run);
        jobs++;
        JobRecord node = job.fullest();
        Limits limits = node.limits();
        boolean outOfCpuTime = node.endedAs(Reason.CPU_TIME_LIMIT)
                && limits.cpuTime().isSet()
                && !limits.cpuTime().capped();
        lackedCpuTime |= outOfCpuTime;
        cpuTime = Comparators.max(cpuTime, limits.cpuTime().value().times(outOfCpuTime ? 2 : 1));
        boolean cutShort = outOfCpuTime || run.get(Part.MEMORY_TOO_LOW) > 0 || run.get(Part.TIME_TOO_LOW) > 0;
        killed += cutShort ? 1 : 0;
        lastHung =
                AfterTimeLimit.hungFor(node) == null ? lastHung : node.facts().id();
        if (cutShort || run.get(Part.WHOLE_RUNS) > 0) {
            telling++;
            mostSlots = Math.max(mostSlots, node.facts().slots());
        }
        if (newest == null || !node.facts().started().isBefore(newest.facts().started())) {
            newest = node;
            mostMemory = maximum(mostMemory, limits.memory(), Size.UNLIMITED);
            mostTime = maximum(mostTime, limits.wallTime(), Span.UNLIMITED);
        }
    }

    /** A later run that was given more shows that the maximum no longer holds. */
    private static <T extends Amount<T>> T maximum(T known, Limit<T> limit, T none) {
        return limit.capped() ? limit.value() : limit.value().exceeds(known) ? none : known;
    }

    /** The options in one line, which is empty if there is too little evidence. */
    public String options() {
        if (newest == null) {
            return "";
        }
        Needs next = runs.next();
        Dialect dialect = Dialect.of(newest);
        long wanted = Math.max(Objects.requireNonNullElse(next.slots(), 0L), Savings.slots(newest, next));
        String forSlots = next.slots() == null ? null : askForSlots(newest, wanted);
        long slots = forSlots == null ? newest.facts().slots() : wanted;
        // More slots than any run has tried may mean more workers, each with memory of its own.
        String forMemory = next.memory() == null || slots > mostSlots
                ? null
                : dialect.askForMemory(Comparators.min(next.memory(), mostMemory), slots, newest);
        // The options for memory may already begin with the option for slots.
        boolean repeated = forSlots != null && forMemory != null && forMemory.startsWith(forSlots + " ");
        List<@Nullable String> options = new ArrayList<>();
        options.add(repeated ? null : forSlots);
        options.add(forMemory);
        // A job that had no time limit is given none.
        if (next.time() != null
                && Savings.SLURMS_YEAR.exceeds(newest.limits().wallTime().value())) {
            options.add(dialect.askForTime(Reason.WALL_TIME_LIMIT, Comparators.min(next.time(), mostTime), newest));
        }
        if (lackedCpuTime && !cpuTime.isUnlimited()) {
            options.add(dialect.askForTime(Reason.CPU_TIME_LIMIT, cpuTime, newest));
        }
        return Joiner.on(' ').skipNulls().join(options);
    }

    /**
     * The option is still printed after it has been followed, because the owner's script still asks for the old number.
     */
    private @Nullable String askForSlots(JobRecord job, long wanted) {
        RequestForm form = new RequestForm(job);
        // Memory for each CPU is right only together with the number of CPUs. Under MaxMemPerCPU, the script may ask
        // for fewer CPUs than any record shows.
        boolean carriesMemory = form.per() == Asked.Per.CPU
                && (form.most().memoryPerCpu() != null || (wanted > 1 && Dialect.of(job) == Dialect.SLURM));
        boolean asEver = wanted == job.facts().slots() && wanted == mostSlots && !carriesMemory;
        return asEver || lackedCpuTime || !mayChangeSlots(job)
                ? null
                : Dialect.of(job).askForSlots(wanted, job);
    }

    /** Slots stay as they are if the job has a node alone, or has several nodes, whose slots may differ. */
    private static boolean mayChangeSlots(JobRecord job) {
        return job.facts().spread() == null && !new RequestForm(job).cpus().exclusive();
    }

    /** Lines for standard error: which runs the options rest on, or why there are no options, and any warnings. */
    public List<String> notes(String name) {
        String basis = Text.count(telling, "run") + " of " + Text.quote(name)
                + (killed == 0 ? "" : ", of which " + killed + " ran out of memory or time")
                + (jobs == telling
                        ? ""
                        : ", leaving out " + (jobs - telling) + " that failed, took under " + Needs.SHORTEST_ENDED
                                + " or were not fully measured");
        List<String> notes = new ArrayList<>();
        if (lastHung != null) {
            notes.add("job " + lastHung + " stood still until its time limit, so more time would not have helped it");
        }
        if (options().isEmpty()) {
            notes.add("no suggestion from " + basis
                    + (telling < PastRuns.FEWEST && killed == 0
                            ? ": it takes " + PastRuns.FEWEST + " that completed"
                            : ": no option is known to be safe"));
            return notes;
        }
        notes.add("this rests on " + basis);
        if (runs.get(Part.MEMORY_TOO_LOW) >= mostMemory.bytes()) {
            notes.add(mostMemory + " was too little, and the site allows no more: use less memory");
        }
        if (runs.get(Part.TIME_TOO_LOW) >= mostTime.toSeconds()) {
            notes.add(mostTime + " was too short, and the site allows no more: split the work into shorter jobs");
        }
        return notes;
    }
}
