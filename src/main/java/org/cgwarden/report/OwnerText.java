package org.cgwarden.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Phase;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Size;
import org.cgwarden.model.Spread;
import org.cgwarden.model.Summary;
import org.cgwarden.model.Suspended;
import org.cgwarden.model.Text;
import org.cgwarden.model.Verdict;

/** What a job's owner is told. No text ends in a newline. */
public final class OwnerText {
    private static final List<Reason> ABOUT_MEMORY =
            List.of(Reason.MEMORY_LIMIT, Reason.HOST_OUT_OF_MEMORY, Reason.POOL_OUT_OF_MEMORY);

    private OwnerText() {}

    /** Whether the job's output is to get its {@link #message}. One that lost a process to the kernel always does. */
    public static boolean isWanted(JobRecord job, Summary setting) {
        return setting == Summary.ALWAYS
                || job.wasKilled()
                || Objects.requireNonNullElse(job.usage().memory().oomKills(), 0L) > 0;
    }

    /** Why the job was killed and what to do about it, or else the {@link #summary}. */
    public static String message(JobRecord job) {
        Verdict verdict = job.verdict();
        if (verdict == null || !verdict.reason().isKill()) {
            return summary(job);
        }
        StringBuilder text = new StringBuilder(Headline.of(job)).append(KillText.rows(job, verdict));
        notes(job).forEach(note -> text.append(Words.row("note", note)));
        return text.toString();
    }

    /** How well a running or ended job used what it asked for, in at most four lines. */
    public static String summary(JobRecord job) {
        String text = Headline.of(job) + Words.row("cpu", cpu(job)) + Words.row("memory", memory(job));
        List<String> notes = notes(job);
        if (!notes.isEmpty()) {
            return text + Words.row("note", String.join("; ", notes));
        }
        List<String> advice = Advice.on(job);
        return advice.isEmpty() ? text : text + Words.row("next", advice.get(0));
    }

    private static String cpu(JobRecord job) {
        Double efficiency = job.cpuEfficiency();
        return Words.cpuUsed(job) + (efficiency == null ? "" : ", " + Words.percent(efficiency) + " efficient");
    }

    private static String memory(JobRecord job) {
        MemoryUse memory = new MemoryUse(job);
        Size most = memory.most();
        Size limit = job.limits().memory().value();
        String share = most == null || limit.isUnlimited() || limit.bytes() == 0
                ? ""
                : ", " + Words.percent((double) most.bytes() / limit.bytes()) + " of " + limit;
        return Words.memoryUsed(job) + share + (memory.peakIsCache() ? ", mostly file cache" : "");
    }

    /** Whatever else the owner must know. */
    static List<String> notes(JobRecord job) {
        List<String> notes = new ArrayList<>();
        Verdict verdict = job.verdict();
        if (verdict != null && verdict.detail() != null && Headline.hidesDetail(verdict)) {
            notes.add(Text.printable(verdict.detail()));
        }
        long oomKills = Objects.requireNonNullElse(job.usage().memory().oomKills(), 0L);
        if (oomKills > 0 && ABOUT_MEMORY.stream().noneMatch(job::endedAs)) {
            notes.add("the kernel killed " + Text.count(oomKills, "process") + " of the job for lack of memory");
        }
        for (String word : job.wording().exceeded()) {
            Reason reason = Keyword.read(Reason.class, word);
            notes.add(
                    reason == Reason.UNKNOWN
                            ? "audit: enforcement would have given the reason " + Text.quote(word)
                            : "audit: the job passed its " + Words.limit(job.limits(), reason, false)
                                    + ", and would have been killed");
        }
        if (job.phase() == Phase.UNKNOWN) {
            notes.add("its state is " + Text.quote(job.wording().state()));
        }
        if (job.phase() == Phase.STUCK) {
            notes.add("a process cannot be killed, so the job still holds its CPUs");
        }
        Size left = new MemoryUse(job).sharedLeft();
        if (left != null) {
            notes.add("the job left " + left + " of shared memory behind, in /dev/shm or another tmpfs: delete it");
        }
        job.warnings().forEach(warning -> notes.add(Text.printable(warning)));
        notes.addAll(scope(job));
        return notes;
    }

    /** What the figures leave out. */
    private static List<String> scope(JobRecord job) {
        List<String> notes = new ArrayList<>();
        Suspended suspended = job.suspended();
        if (suspended.now() || suspended.total().nanos() > 0) {
            notes.add("it " + (suspended.now() ? "is suspended, and has been" : "was suspended") + " for "
                    + suspended.total() + ", which counts neither as idle nor towards a wall limit");
        }
        Spread spread = job.facts().spread();
        if (spread != null) {
            notes.add("these figures and limits are for " + Text.printable(spread.here()) + " alone, one of the job's "
                    + spread.count() + " nodes");
        }
        return notes;
    }
}
