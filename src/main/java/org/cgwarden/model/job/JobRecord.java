package org.cgwarden.model.job;

import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Nullables;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.Usage;
import org.jspecify.annotations.Nullable;

/**
 * One job on one node, running or ended, as users see it.
 *
 * @param cpus null if the job is not bound
 * @param watched whether the job lives in its scheduler's own cgroups
 * @param verdict null while the job runs
 * @param ended null while the job runs; with {@link Warning#END_UNSEEN}, when an agent found the job over
 * @param wall null if unknown
 * @param exceeded in audit mode, the reasons that enforcement would have given
 * @param warnings why the record is not a clean one, such as a limit that was changed from outside
 * @param message the owner's text, as it was when the job ended; null until a worker has made it
 * @param wording the record's keywords as they were written, even those that this release reads as UNKNOWN; pass null
 *     to use this release's words
 */
public record JobRecord(
        JobFacts facts,
        @Nullable CpuSet cpus,
        boolean watched,
        Limits limits,
        Phase phase,
        @Nullable Verdict verdict,
        @Nullable Integer exitStatus,
        @Nullable Instant ended,
        @Nullable Span wall,
        Suspended suspended,
        Idle idle,
        Usage usage,
        List<Reason> exceeded,
        List<Warning> warnings,
        @Nullable String message,
        @Nullable Wording wording) {

    /** In a record read from an archive, these words are untrusted text. */
    public record Wording(
            @Nullable String scheduler,
            String mode,
            String state,
            @Nullable String reason,
            List<String> exceeded) {}

    public JobRecord {
        if (wording == null) {
            wording = new Wording(
                    facts.origin() == null ? null : facts.origin().scheduler().word(),
                    facts.mode().word(),
                    phase.word(),
                    verdict == null ? null : verdict.reason().word(),
                    exceeded.stream().map(Reason::word).toList());
        }
    }

    @Override
    public Wording wording() {
        return Objects.requireNonNull(wording);
    }

    /** Whether this release knows what the record's mode, state and reason mean. */
    public boolean isUnderstood() {
        return facts.mode() != Mode.UNKNOWN
                && phase != Phase.UNKNOWN
                && (verdict == null || verdict.reason() != Reason.UNKNOWN);
    }

    public boolean endedAs(Reason reason) {
        return verdict != null && verdict.reason() == reason;
    }

    public boolean wasKilled() {
        return verdict != null && verdict.reason().isKill();
    }

    /** How many CPUs the job holds. A job that is not bound to CPUs counts its slots. */
    public int cpusHeld() {
        return cpus == null || cpus.isEmpty() ? facts.slots() : cpus.size();
    }

    /** CPU time over the time of the CPUs held, from 0 to 1. */
    public @Nullable Double cpuEfficiency() {
        Span used = usage.cpu().total();
        Double held = cpuSecondsHeld();
        return used == null || held == null || held == 0 ? null : Math.min(1, used.toSeconds() / held);
    }

    /** The job's CPUs times the seconds for which it held them. Null if unknown, as when the job's state was lost. */
    public @Nullable Double cpuSecondsHeld() {
        Span active = active();
        return active == null || hasLostItsState() ? null : active.toSeconds() * cpusHeld();
    }

    /** The shared memory that outlived the job. Null while the job runs, or if the last sample may predate its end. */
    public @Nullable Size sharedMemoryLeft() {
        MemorySample last = usage.memory().latest();
        return phase != Phase.ENDED || last == null || !last.addsUp() || has(Warning.Kind.PARTLY_SEEN)
                ? null
                : last.shared();
    }

    /** The wall time without suspensions, which is what counts towards the wall limit. Null if unknown. */
    public @Nullable Span active() {
        return Nullables.both(wall, suspended.total(), Span::minus);
    }

    public JobRecord withMessage(String text) {
        return with(facts, text, wording);
    }

    public JobRecord withFacts(JobFacts other) {
        return with(other, message, null);
    }

    private JobRecord with(JobFacts who, @Nullable String text, @Nullable Wording words) {
        return new JobRecord(
                who,
                cpus,
                watched,
                limits,
                phase,
                verdict,
                exitStatus,
                ended,
                wall,
                suspended,
                idle,
                usage,
                exceeded,
                warnings,
                text,
                words);
    }

    /** Processes that the kernel is known to have killed for lack of memory. */
    public long oomKills() {
        return Objects.requireNonNullElse(usage.memory().oomKills(), 0L);
    }

    /** How many processes were still at work when the job's script ended. */
    public int leftRunning() {
        // A script that was cut short has had no chance to wait.
        return verdict == null || endedAs(Reason.COMPLETED)
                ? Objects.requireNonNullElse(usage.tasks().leftRunning(), 0)
                : 0;
    }

    /**
     * Whether the job has ended in any way but with status 0. A job that completed with an unknown status has failed
     * only if it lost a process to the OOM killer.
     */
    public boolean hasFailed() {
        return verdict != null
                && (!endedAs(Reason.COMPLETED) || (exitStatus == null ? oomKills() > 0 : exitStatus != 0));
    }

    /** Whether the job ran to its end, and failed there. */
    public boolean completedButFailed() {
        return endedAs(Reason.COMPLETED) && hasFailed();
    }

    /** Whether the figures cover the whole job, so that advice may rest on them. */
    public boolean bearsAdvice() {
        return isUnderstood()
                && isWhollyCounted()
                && cpuSecondsHeld() != null
                && usage.cpu().total() != null
                && !has(Warning.Kind.PARTLY_SEEN)
                && !has(Warning.Kind.END_UNSEEN);
    }

    public boolean has(Warning.Kind kind) {
        return warnings.stream().anyMatch(warning -> warning.kind() == kind);
    }

    public boolean hasLostItsState() {
        return has(Warning.Kind.STATE_LOST);
    }

    /** Whether no process of the job is known to have run outside its cgroups. */
    public boolean isWhollyCounted() {
        return isWhollyCounted(warnings);
    }

    public static boolean isWhollyCounted(Collection<Warning> warnings) {
        return warnings.stream()
                .noneMatch(warning ->
                        warning.kind() == Warning.Kind.ESCAPED || warning.kind() == Warning.Kind.LEFT_OUTSIDE);
    }
}
