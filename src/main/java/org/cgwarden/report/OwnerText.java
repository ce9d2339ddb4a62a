package org.cgwarden.report;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.job.Suspended;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Spread;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.report.layout.Lines;
import org.jspecify.annotations.Nullable;

/** What a job's owner is told. No text ends in a newline. */
public final class OwnerText {
    private static final List<Reason> ABOUT_MEMORY =
            List.of(Reason.MEMORY_LIMIT, Reason.HOST_OUT_OF_MEMORY, Reason.POOL_OUT_OF_MEMORY);

    /** A record of 0.2.0 can have a warning for each of a thousand changes. */
    private static final int MOST_WARNINGS = 5;

    private OwnerText() {}

    /** Whether to print the {@link #message} in the job's output. A job that lost a process always gets it. */
    public static boolean isWanted(JobRecord job, Summary setting) {
        return setting == Summary.ALWAYS || job.wasKilled() || job.oomKills() > 0 || !job.isWhollyCounted();
    }

    /** Why the job was killed and what to do about it, or else the summary. */
    public static String message(JobRecord job) {
        return message(job, null);
    }

    /** {@code foreseen} says how the job will end, if its script has just ended and its status is not known yet. */
    public static String message(JobRecord job, @Nullable Verdict foreseen) {
        Verdict ending = job.verdict() == null ? foreseen : job.verdict();
        boolean killed = job.wasKilled();
        boolean struck = killed || job.oomKills() > 0 || (ending != null && ending.has(Detail.Kind.TIMED_OUT));
        return (killed ? Lines.wrapped(ofKill(job)) : summary(job, ending))
                + Words.row("more", struck ? "cgwarden report " + job.facts().id() : null);
    }

    /** The message of a job that was killed, not yet wrapped. */
    static String ofKill(JobRecord job) {
        Verdict verdict = Objects.requireNonNull(job.verdict());
        StringBuilder text = new StringBuilder(Headline.of(job))
                .append(
                        job.isWhollyCounted()
                                ? KillText.rows(job, verdict)
                                : Words.row("doubt", "a process outside its cgroups was not killed"));
        notes(job).forEach(note -> text.append(Words.row("note", note)));
        return text.toString();
    }

    /** How well a running or ended job used what it asked for, in a few rows. */
    private static String summary(JobRecord job, @Nullable Verdict ending) {
        boolean finishing = job.verdict() == null && ending != null && ending.reason() == Reason.COMPLETED;
        StringBuilder text = new StringBuilder(Headline.of(job, finishing ? null : ending))
                .append(Words.row("cpu", cpu(job)))
                .append(Words.row("memory", memory(job)));
        text.append(job.oomKills() > 0 ? KillText.heldBy(job) : "");
        Slowness.of(job).stream().limit(1).forEach(slow -> text.append(Words.row("slow", slow.finding())));
        List<String> notes = notes(job);
        text.append(notes.isEmpty() ? "" : Words.row("note", String.join("; ", notes)));
        text.append(
                ending != null && ending.has(Detail.Kind.TIMED_OUT)
                        ? AdviceText.afterLimit(AfterTimeLimit.wallTime(job, "time"), job)
                        : AdviceText.brief(job, Advice.on(job, finishing), finishing));
        return Lines.wrapped(text.toString());
    }

    private static String cpu(JobRecord job) {
        Double efficiency = job.cpuEfficiency();
        return Words.cpuUsed(job) + (efficiency == null ? "" : ", " + Words.percent(efficiency) + " efficient");
    }

    private static String memory(JobRecord job) {
        MemoryUse memory = new MemoryUse(job);
        Size most = memory.shown();
        Size limit = job.limits().memory().value();
        String share = most == null || limit.isUnlimited() || limit.bytes() == 0
                ? ""
                : ", " + Words.percent((double) most.bytes() / limit.bytes()) + " of " + limit;
        return Words.memoryUsed(job)
                + share
                + (memory.withoutCache() == null && memory.peakIsCache() ? ", mostly file cache" : "");
    }

    /** The notes that follow the figures: everything else that the owner must know. */
    static List<String> notes(JobRecord job) {
        List<String> notes = new ArrayList<>();
        Verdict verdict = job.verdict();
        if (verdict != null && verdict.has(Detail.Kind.NAMES_LIMIT)) {
            notes.add(Text.printable(String.valueOf(verdict.detail())));
        }
        long oomKills = job.oomKills();
        if (oomKills > 0 && ABOUT_MEMORY.stream().noneMatch(job::endedAs)) {
            notes.add("the kernel killed " + Text.count(oomKills, "process") + " of the job for lack of memory"
                    + (isWellUnderLimit(job) ? ", under the job's own limit: a step may have a lower one" : ""));
        }
        IdleText.warning(job).ifPresent(notes::add);
        job.facts()
                .context(Origin.EARLIER_MEMORY)
                .ifPresent(earlier -> notes.add(
                        "cgwarden ran it again with " + job.limits().memory().value()
                                + ", after it had run out of memory at " + Text.printable(earlier)));
        notes.addAll(exceeded(job));
        if (job.phase() == Phase.UNKNOWN) {
            notes.add("its state is " + Text.quote(job.wording().state()));
        }
        if (job.phase() == Phase.STUCK) {
            notes.add("a process cannot be killed, so the job still holds its CPUs");
        }
        Footprint footprint = job.usage().insight().footprint();
        if (footprint != null && footprint.hugePages().bytes() > 0) {
            notes.add("it also held " + footprint.hugePages() + " of huge pages, outside its memory limit");
        }
        Size left = job.sharedMemoryLeft();
        if (left != null && !MemoryUse.TRIFLE.exceeds(left)) {
            notes.add("the job left " + left + " of shared memory behind, in /dev/shm or another tmpfs: delete it");
        }
        notes.addAll(warnings(job));
        notes.addAll(scope(job));
        return notes;
    }

    private static List<String> exceeded(JobRecord job) {
        List<String> notes = new ArrayList<>();
        for (String word : job.wording().exceeded()) {
            Reason reason = Keyword.read(Reason.class, word);
            if (reason == Reason.UNKNOWN) {
                notes.add("audit: enforcement would have given the reason " + Text.quote(word));
            } else if (reason == Reason.IDLE_LIMIT && job.facts().isOnePart()) {
                notes.add("it passed its idle limit on this node, which alone does not end a job of several nodes");
            } else {
                notes.add("audit: the job passed its " + Words.limit(job.limits(), reason, false)
                        + ", and would have been killed");
            }
        }
        return notes;
    }

    /** The text for the terminal of a job that lost a process and goes on. {@code cause} says whose memory ran out. */
    public static String lostProcess(JobRecord job, Verdict cause) {
        String probably = cause.certain() ? "" : "probably ";
        String why = switch (cause.reason()) {
            case MEMORY_LIMIT -> Words.limit(job.limits(), Reason.MEMORY_LIMIT, false) + " " + probably + "reached";
            case POOL_OUT_OF_MEMORY -> "the memory that it shares with other jobs " + probably + "ran out";
            default -> "the node " + probably + "ran out of memory";
        };
        return Lines.wrapped("cgwarden: job " + job.facts().id() + " lost a process: " + why + KillText.heldBy(job)
                + Words.row("note", "the job goes on"));
    }

    private static List<String> warnings(JobRecord job) {
        Set<Warning> shown = new LinkedHashSet<>();
        Words.addFew(shown, job.warnings(), MOST_WARNINGS);
        List<String> notes = new ArrayList<>();
        shown.forEach(warning -> notes.add(Text.printable(warning.text())));
        int more = job.warnings().size() - shown.size();
        if (more > 0) {
            notes.add("its record has " + Text.count(more, "more warning"));
        }
        return notes;
    }

    /** What the figures leave out. */
    private static List<String> scope(JobRecord job) {
        List<String> notes = new ArrayList<>();
        Suspended suspended = job.suspended();
        Span total = suspended.total();
        if (suspended.now() || (total != null && total.nanos() > 0)) {
            String time = total == null ? "a time" : total.toString();
            notes.add("it " + (suspended.now() ? "is suspended, and has been" : "was suspended") + " for " + time
                    + ", which counts neither as idle nor towards a wall limit");
        }
        Spread spread = job.facts().spread();
        if (spread != null) {
            notes.add("these figures and limits are for " + Text.printable(spread.here()) + " alone, one of the job's "
                    + spread.count() + " nodes");
        }
        return notes;
    }

    private static boolean isWellUnderLimit(JobRecord job) {
        return job.facts().mode() == Mode.ENFORCE
                && job.limits().memory().isSet()
                && job.usage().memory().peak() != null
                && !new MemoryUse(job).cameNearLimit();
    }
}
