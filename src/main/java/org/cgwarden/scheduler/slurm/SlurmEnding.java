package org.cgwarden.scheduler.slurm;

import com.google.common.primitives.Ints;
import java.util.Map;
import java.util.Objects;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.jspecify.annotations.Nullable;

/** Works out whether Slurm stopped one attempt of a job, and why, from squeue's row and the Epilog's variables. */
record SlurmEnding(
        SlurmRow row, Map<String, String> env, @Nullable Attempt attempt) {
    static final String WAIT_STATUS = "SLURM_JOB_EXIT_CODE";
    static final String STEPS_STATUS = "SLURM_JOB_DERIVED_EC";

    private static final int SHELLS_SIGTERM = 143;

    /**
     * The job's end as the Epilog's variables tell it. For a job that Slurm has stopped they say 0, because Slurm sets
     * them before it signals the job. After an OOM kill in its cgroups, Slurm withholds the exit status.
     */
    static SchedulerExit ownExit(Map<String, String> env) {
        return SchedulerExit.ofWaitStatus(Ints.tryParse(env.getOrDefault(WAIT_STATUS, "")));
    }

    static boolean failed(SchedulerExit exit) {
        return Objects.requireNonNullElse(exit.exitStatus(), 0) != 0;
    }

    /** For a row from the moment when the script ended. The job was COMPLETING then only if Slurm had stopped it. */
    SchedulerExit fromScriptsEnd() {
        return row.isCompleting() || showsStop() ? SchedulerExit.UNKNOWN.causedByScheduler(why()) : ownExit(env);
    }

    /**
     * For a row from the Epilog, where every job is COMPLETING. {@code stopped} says that other evidence shows a stop.
     */
    SchedulerExit fromEpilog(boolean stopped) {
        if (lostNode()) {
            return SchedulerExit.UNKNOWN.causedByScheduler(why());
        }
        SchedulerExit own = ownExit(env);
        SchedulerExit late = lateExit();
        return !failed(own) && (stopped || failed(late) || showsStop()) ? late.causedByScheduler(why()) : own;
    }

    /** As {@link #fromEpilog}, where no variable tells the status. A requeued job's row describes its next attempt. */
    SchedulerExit fromRowAlone(boolean stopped) {
        SchedulerExit exit = row.isAttempt(attempt) && !lostNode()
                ? SchedulerExit.ofWaitStatus(row.waitStatus(SlurmRow.Field.WAIT_STATUS))
                : SchedulerExit.UNKNOWN;
        return stopped || showsStop() ? exit.causedByScheduler(why()) : exit;
    }

    /** For a row from any other moment. Slurm remembers how a job ended for MinJobAge, by default five minutes. */
    SchedulerStatus status() {
        SchedulerStatus status = row.schedulerStatus(attempt);
        if (row.isCompleting()) {
            return status.endingAs(Verdict.of(Reason.ENDED_BY_SCHEDULER));
        }
        return row.hasEnded() && row.isAttempt(attempt) ? status.withExit(fromRowAlone(row.wasStopped())) : status;
    }

    /** The status that the controller has learnt since it began to end the job. */
    private SchedulerExit lateExit() {
        SchedulerExit script = SchedulerExit.ofWaitStatus(row.waitStatus(SlurmRow.Field.WAIT_STATUS));
        Integer stepsThen = Ints.tryParse(env.getOrDefault(STEPS_STATUS, ""));
        Integer stepsNow = row.waitStatus(SlurmRow.Field.STEPS_STATUS);
        SchedulerExit step = SchedulerExit.ofWaitStatus(stepsNow);
        // A shell whose child gets Slurm's signal first passes it on as its status.
        boolean signalled = step.signalled() || Objects.equals(step.exitStatus(), SHELLS_SIGTERM);
        // An allocation has no status of its own. A step that has died of a signal since Slurm began to end the job
        // gives the status instead.
        return !failed(script) && !row.hasScript() && stepsThen != null && !stepsThen.equals(stepsNow) && signalled
                ? step
                : script;
    }

    private boolean showsStop() {
        return lostNode() || !row.isAttempt(attempt) || row.hasReason("TimeLimit");
    }

    /**
     * Whether one of the job's nodes failed. Later releases of Slurm give such a job a wait status of 1, as if SIGHUP
     * had ended it. Once the job is requeued, that status is the only sign.
     */
    private boolean lostNode() {
        return row.isAttempt(attempt) ? row.hasReason("NodeDown") : "1".equals(env.get(WAIT_STATUS));
    }

    /**
     * Why Slurm stopped the job. Call this only after a known stop, because a preempted job may also finish by itself
     * within its grace time.
     */
    @Nullable
    Detail why() {
        boolean requeued = !row.isAttempt(attempt);
        if (lostNode()) {
            return Detail.of("one of its nodes failed" + (requeued ? ", and it was requeued" : ""));
        }
        if (requeued) {
            return Detail.of(row.wasPreempted() ? "it was preempted and requeued" : "it was requeued");
        }
        if (row.hasReason("TimeLimit")) {
            return Detail.TIMED_OUT;
        }
        if (row.wasPreempted()) {
            return Detail.of("it was preempted");
        }
        if (!row.hasReason("None")) {
            return null;
        }
        return Detail.of(preemptsUnseen() ? "it was cancelled or preempted" : "it was cancelled");
    }

    /**
     * Under gang scheduling a preemption looks like a cancellation: Slurm sets no PreemptTime, and shows the state
     * PREEMPTED only after the Epilog.
     */
    private boolean preemptsUnseen() {
        return SlurmConf.find(env.get(SlurmClient.CONF))
                .filter(conf -> !conf.value("PreemptType", "none").endsWith("none"))
                .filter(conf -> conf.values("PreemptMode").stream().anyMatch(mode -> mode.matches("(?i).*gang.*")))
                .isPresent();
    }
}
