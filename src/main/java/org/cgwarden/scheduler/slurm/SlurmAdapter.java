package org.cgwarden.scheduler.slurm;

import com.google.common.base.Suppliers;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.primitives.Ints;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Attempt;
import org.cgwarden.model.Controller;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Listing;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Scheduler;
import org.cgwarden.model.SchedulerExit;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Spread;
import org.cgwarden.model.Standing;
import org.cgwarden.model.Verdict;
import org.cgwarden.report.Lines;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.JobName;
import org.cgwarden.scheduler.SchedulerAdapter;
import org.cgwarden.scheduler.Variables;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Slurm. Limits come from the controller: the Prolog is not told them, and the job's variables can be forged. */
public final class SlurmAdapter implements SchedulerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(SlurmAdapter.class);
    private static final String JOB = "SLURM_JOB_ID";
    private static final String USER = "SLURM_JOB_USER";
    private static final String PARTITION = "SLURM_JOB_PARTITION";
    private static final String RESTARTS = "SLURM_JOB_RESTART_COUNT";
    private static final String WAIT_STATUS = "SLURM_JOB_EXIT_CODE";
    private static final String GPUS = "SLURM_JOB_GPUS";
    private static final String NODE = "SLURMD_NODENAME";
    private static final String STEPS_STATUS = "SLURM_JOB_DERIVED_EC";
    private static final int SHELLS_SIGTERM = 143;

    private final Supplier<Settings.Schedulers> settings;
    private final Client.Runner runner;
    private final Executor afterGrace;

    /** Each job as it stood when its script ended, until its Epilog asks. */
    private final Supplier<Cache<JobKey, SlurmRow>> atScriptEnd =
            Suppliers.memoize(() -> CacheBuilder.newBuilder().maximumSize(1024).build());

    /** The latest kills, each told once. A second caller waits for the first. */
    private final Supplier<Cache<JobKey, CompletableFuture<Boolean>>> noted =
            Suppliers.memoize(() -> CacheBuilder.newBuilder().maximumSize(1024).build());

    public SlurmAdapter(Supplier<Settings.Schedulers> settings, Client.Runner runner, Executor afterGrace) {
        this.afterGrace = afterGrace;
        this.settings = settings;
        this.runner = runner;
    }

    @Override
    public List<String> variables() {
        return List.of(JOB, USER, PARTITION, RESTARTS, WAIT_STATUS, STEPS_STATUS, NODE, SlurmShare.CPUS, GPUS);
    }

    @Override
    public List<String> rootsVariables() {
        return List.of(SlurmClient.CONF);
    }

    @Override
    public boolean startsJobs(String program) {
        // Debian's name is a link to the second.
        return program.equals("slurmstepd") || program.equals("slurmstepd-wlm");
    }

    /** With no attempt: the Epilog of a requeued job already sees the next one's number. */
    @Override
    public JobName identify(Map<String, String> env) {
        return new JobName(new JobId(Variables.number(env, JOB)), null);
    }

    @Override
    public Allocation describe(Map<String, String> env) {
        Allocation job = share(env);
        String gpus = env.getOrDefault(GPUS, "");
        return gpus.matches("([0-9]{1,3}(,[0-9]{1,3})*)?")
                ? job.withGpus(CpuSet.parse(gpus).stream().boxed().toList())
                : job;
    }

    private Allocation share(Map<String, String> env) {
        JobId nativeId = identify(env).id();
        String user = Variables.required(env, USER);
        String counts = Variables.required(env, SlurmShare.CPUS);
        String node = env.getOrDefault(NODE, "");
        Set<Controller> held =
                SlurmConf.find(env.get(SlurmClient.CONF)).map(SlurmConf::held).orElse(Set.of());
        Map<String, String> context = new HashMap<>(Variables.only(env, List.of(NODE, SlurmClient.CONF)));
        SlurmClient slurm = client(env);
        SlurmRow row;
        try {
            row = slurm.job(nativeId, true)
                    .orElseThrow(() -> Refusal.ofNode(
                            "squeue does not list job " + nativeId + ": check that it asks this node's cluster"));
        } catch (Refusal silent) {
            if (!held.contains(Controller.MEMORY)) {
                throw silent;
            }
            // Slurm holds the job to its limits, and its cgroups will tell them.
            LOG.warn("job {} is watched without the controller's word: {}", nativeId, silent.getMessage());
            context.put(Origin.THREADS, "0");
            return new Allocation(
                    nativeId,
                    new Attempt(env.getOrDefault(RESTARTS, "0")),
                    user,
                    env.get(PARTITION),
                    null,
                    new LimitValues(
                            SlurmShare.of(counts, node, null).slots(),
                            new LimitValues.Memory(Size.UNLIMITED, false),
                            null,
                            null,
                            null,
                            Span.UNLIMITED,
                            null),
                    new Origin(Scheduler.SLURM, nativeId, true, null, context),
                    null,
                    held,
                    0);
        }
        SlurmShare share = SlurmShare.of(counts, node, row.hosts());
        if (row.hasSeveralTasks() || share.cpus(row) > share.slots()) {
            context.put(Origin.THREADS, Integer.toString(row.hasSeveralTasks() ? 0 : share.slots()));
        }
        LimitValues.Memory memory = share.memory(
                row, () -> held.contains(Controller.MEMORY) ? Optional.empty() : slurm.memoryOn(node, row.id()));
        return new Allocation(
                        row.id(),
                        new Attempt(env.getOrDefault(RESTARTS, row.get(SlurmRow.Field.RESTARTS))),
                        user,
                        env.get(PARTITION),
                        null,
                        new LimitValues(share.slots(), memory, null, null, null, row.timeLimit(), null),
                        new Origin(
                                Scheduler.SLURM,
                                nativeId,
                                true,
                                row.nodes() > 1 ? Spread.of(node, row.nodes(), row.hosts()) : null,
                                context),
                        null,
                        held,
                        share.cpus(row))
                .with(row.labels());
    }

    /**
     * The Epilog sees every job as COMPLETING. Only now, before the script's end is reported, does that state tell
     * a cancelled script that exits 0 from one that finished.
     */
    @Override
    public Standing scriptEnded(JobFacts job) {
        Optional<SlurmRow> found = ask(job);
        found.ifPresent(row -> atScriptEnd.get().put(job.key(), row));
        Map<String, String> context =
                job.origin() == null ? Map.of() : job.origin().context();
        return found.map(row -> row.standing(job.attempt())
                        .endingAs(
                                row.isCompleting()
                                        ? new Verdict(
                                                Reason.ENDED_BY_SCHEDULER, true, false, causeOfStop(row, context, job))
                                        : Verdict.of(Reason.COMPLETED)))
                .orElse(Standing.UNKNOWN);
    }

    @Override
    public SchedulerExit ending(Map<String, String> env, JobFacts job) {
        SchedulerExit own = SchedulerExit.ofWaitStatus(Ints.tryParse(env.getOrDefault(WAIT_STATUS, "")));
        SlurmRow earlier = atScriptEnd.get().asMap().remove(job.key());
        if (earlier != null) {
            boolean stopped = earlier.isCompleting() || cause(earlier, env, job) != null;
            return stopped ? SchedulerExit.UNKNOWN.causedByScheduler(causeOfStop(earlier, env, job)) : own;
        }
        return ask(job).map(row -> asSeenLate(own, row, env, job).with(row.standing(job.attempt())))
                .orElse(own);
    }

    private static SchedulerExit asSeenLate(SchedulerExit own, SlurmRow row, Map<String, String> env, JobFacts job) {
        if (lostNode(row, env, job)) {
            return SchedulerExit.UNKNOWN.causedByScheduler(cause(row, env, job));
        }
        return failed(own) ? own : ifStopped(row, env, job).orElse(own);
    }

    /** Later releases give such a job a wait status of 1, as if SIGHUP had ended it. Once it is requeued, only that tells. */
    private static boolean lostNode(SlurmRow row, Map<String, String> env, JobFacts job) {
        return row.isAttempt(job.attempt())
                ? row.get(SlurmRow.Field.REASON).equals("NodeDown")
                : "1".equals(env.get(WAIT_STATUS));
    }

    /** Slurm fills in the Epilog's variables before it stops a job, so they say 0 while the controller knows better. */
    private static Optional<SchedulerExit> ifStopped(SlurmRow row, Map<String, String> env, JobFacts job) {
        SchedulerExit late = SchedulerExit.ofWaitStatus(row.waitStatus(SlurmRow.Field.WAIT_STATUS));
        Integer stepsThen = Ints.tryParse(env.getOrDefault(STEPS_STATUS, ""));
        Integer stepsNow = row.waitStatus(SlurmRow.Field.STEPS_STATUS);
        // An allocation has no status of its own.
        if (!failed(late)
                && !row.hasScript()
                && stepsThen != null
                && !stepsThen.equals(stepsNow)
                && diedOfASignal(SchedulerExit.ofWaitStatus(stepsNow))) {
            late = SchedulerExit.ofWaitStatus(stepsNow);
        }
        return failed(late) || cause(row, env, job) != null
                ? Optional.of(late.causedByScheduler(causeOfStop(row, env, job)))
                : Optional.empty();
    }

    /** A shell whose child gets Slurm's signal first passes it on as its status. */
    private static boolean diedOfASignal(SchedulerExit step) {
        return step.signalled() || Objects.equals(step.exitStatus(), SHELLS_SIGTERM);
    }

    private static boolean failed(SchedulerExit exit) {
        return Objects.requireNonNullElse(exit.exitStatus(), 0) != 0;
    }

    @Override
    public Standing standing(JobFacts job, boolean mayBeSuspended) {
        Origin origin = job.origin();
        try {
            return origin == null
                    ? Standing.UNKNOWN
                    : client(origin.context())
                            .job(origin.nativeId())
                            .map(row -> row.standing(job.attempt()))
                            .orElse(Standing.of(Listing.GONE));
        } catch (Refusal e) {
            LOG.warn("job {}: {}", job.id(), e.getMessage());
            return Standing.UNKNOWN;
        }
    }

    @Override
    public void noteKill(JobRecord record) {
        CompletableFuture<Boolean> told = new CompletableFuture<>();
        CompletableFuture<Boolean> earlier =
                noted.get().asMap().putIfAbsent(record.facts().key(), told);
        if (earlier != null) {
            earlier.join();
            return;
        }
        try {
            tellOfKill(record);
        } finally {
            told.complete(true);
        }
    }

    private void tellOfKill(JobRecord record) {
        JobFacts job = record.facts();
        Origin origin = job.origin();
        Optional<SlurmRow> found = ask(job).filter(row -> row.isRunning() && row.isAttempt(job.attempt()));
        if (origin == null || found.isEmpty()) {
            return;
        }
        SlurmRow row = found.get();
        SlurmClient slurm = client(origin.context());
        String node = origin.context().getOrDefault(NODE, job.node());
        String reason = headline(record) + (row.nodes() > 1 ? " (on " + node + ")" : "");
        if (settings.get().slurm().adminComment() && !row.hasAdminComment()) {
            attempt(job, () -> slurm.setAdminComment(row.id(), reason));
        }
        // A script that died here ends the job. Otherwise the other nodes would wait for this one's tasks for ever.
        boolean leads = row.leader().map(origin.nativeId()::equals).orElse(true);
        boolean scriptWasHere =
                leads && row.hasScript() && row.get(SlurmRow.Field.BATCH_HOST).equals(node);
        if ((row.nodes() > 1 || row.leader().isPresent()) && !scriptWasHere && !row.isCompleting()) {
            attempt(job, () -> slurm.tell(row.leader().orElse(origin.nativeId()), reason));
            attempt(job, () -> fail(job, row, slurm));
        }
    }

    /** A script dies before it can exit 0. Steps die a little later, as their TaskEpilog has the reason to print. */
    private void fail(JobFacts job, SlurmRow row, SlurmClient slurm) {
        if (row.hasScript()) {
            slurm.killScript(
                    row.leader().map(leader -> new JobId(leader + "+0")).orElse(row.id()));
        } else {
            slurm.steps(row.leader().orElse(row.id()))
                    .forEach(step -> afterGrace.execute(() -> attempt(job, () -> slurm.killStep(step))));
        }
    }

    private Optional<SlurmRow> ask(JobFacts job) {
        Origin origin = job.origin();
        try {
            return origin == null ? Optional.empty() : client(origin.context()).job(origin.nativeId());
        } catch (Refusal e) {
            LOG.warn("job {}: {}", job.id(), e.getMessage());
            return Optional.empty();
        }
    }

    private SlurmClient client(Map<String, String> context) {
        return new SlurmClient(runner, settings.get().slurm().binDir(), context);
    }

    private static void attempt(JobFacts job, Runnable command) {
        try {
            command.run();
        } catch (Refusal e) {
            LOG.warn("job {}: {}", job.id(), e.getMessage());
        }
    }

    private static String headline(JobRecord record) {
        return Lines.first(Objects.requireNonNullElse(
                record.message(), "cgwarden: job " + record.facts().id() + " killed"));
    }

    /** What by itself shows that Slurm has stopped the job. */
    private static @Nullable String cause(SlurmRow row, Map<String, String> env, JobFacts job) {
        boolean requeued = !row.isAttempt(job.attempt());
        if (lostNode(row, env, job)) {
            return "one of its nodes failed" + (requeued ? ", and it was requeued" : "");
        }
        if (requeued) {
            return row.wasPreempted() ? "it was preempted and requeued" : "it was requeued";
        }
        return row.get(SlurmRow.Field.REASON).equals("TimeLimit") ? Verdict.TIMED_OUT : null;
    }

    /** For a job that Slurm is known to have stopped. A preempted one may also finish by itself, within its grace time. */
    private static @Nullable String causeOfStop(SlurmRow row, Map<String, String> env, JobFacts job) {
        String cause = cause(row, env, job);
        if (cause != null || row.wasPreempted()) {
            return Objects.requireNonNullElse(cause, "it was preempted");
        }
        if (!row.get(SlurmRow.Field.REASON).equals("None")) {
            return null;
        }
        return preemptsUnseen(env) ? "it was cancelled or preempted" : "it was cancelled";
    }

    /** Slurm's gang scheduler sets no time of preemption, and the state shows only once the Epilog is over. */
    private static boolean preemptsUnseen(Map<String, String> env) {
        return SlurmConf.find(env.get(SlurmClient.CONF))
                .filter(conf -> !conf.value("PreemptType", "none").endsWith("none"))
                .filter(conf -> conf.values("PreemptMode").stream().anyMatch(mode -> mode.matches("(?i).*gang.*")))
                .isPresent();
    }
}
