package org.cgwarden.scheduler.slurm;

import static org.cgwarden.scheduler.slurm.SlurmEnding.STEPS_STATUS;
import static org.cgwarden.scheduler.slurm.SlurmEnding.WAIT_STATUS;

import com.google.common.base.Preconditions;
import com.google.common.base.Suppliers;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.scheduling.Asked;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.model.scheduling.Spread;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.JobName;
import org.cgwarden.scheduler.Questions;
import org.cgwarden.scheduler.SchedulerAdapter;
import org.cgwarden.scheduler.Variables;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The adapter for Slurm. A job's limits come from the controller, because the Prolog is told neither the limits nor the
 * job's array, and the owner can forge the job's own variables. A job that goes well costs the controller one call at
 * its start and one at its end, and one more with PrologFlags=RunInJob.
 */
public final class SlurmAdapter implements SchedulerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(SlurmAdapter.class);
    static final String JOB = "SLURM_JOB_ID";
    static final String USER = "SLURM_JOB_USER";
    static final String PARTITION = "SLURM_JOB_PARTITION";
    static final String RESTARTS = "SLURM_JOB_RESTART_COUNT";
    static final String NODE = "SLURMD_NODENAME";

    /** Set from Slurm 26.05, which names the job's cgroup on v2 by this id. */
    static final String SLUID = "SLURM_JOB_SLUID";

    /** Set from Slurm 23.02, which is also the first release whose scontrol prints JSON. */
    private static final String END_TIME = "SLURM_JOB_END_TIME";

    /**
     * The memory of a job that squeue did not describe. Slurm still limits the job, and its cgroups show the limit
     * later.
     */
    private static final LimitValues.Memory LEFT_TO_SLURM = new LimitValues.Memory(Size.UNLIMITED, false);

    private final Supplier<Settings.Schedulers> settings;
    private final Client.Runner runner;
    private final Executor afterGrace;
    private final SlurmSite.Latest sites = new SlurmSite.Latest();

    private final Supplier<Optional<Path>> installedIn =
            Suppliers.memoizeWithExpiration(() -> Slurmd.running().flatMap(Slurmd::binDir), Duration.ofMinutes(10));

    /** Each job's row from the moment when its script ended. The job's Epilog takes the row out. */
    private final Supplier<Cache<JobKey, SlurmRow>> atScriptEnd =
            Suppliers.memoize(() -> CacheBuilder.newBuilder().maximumSize(1024).build());

    /** The latest kills, so that Slurm hears of each only once. */
    private final Supplier<Cache<JobKey, Supplier<Boolean>>> noted =
            Suppliers.memoize(() -> CacheBuilder.newBuilder().maximumSize(1024).build());

    public SlurmAdapter(Supplier<Settings.Schedulers> settings, Client.Runner runner, Executor afterGrace) {
        this.afterGrace = afterGrace;
        this.settings = settings;
        this.runner = runner;
    }

    @Override
    public List<String> variables() {
        return List.of(
                JOB,
                USER,
                PARTITION,
                RESTARTS,
                WAIT_STATUS,
                STEPS_STATUS,
                END_TIME,
                NODE,
                SLUID,
                SlurmShare.CPUS,
                SlurmRequest.EXCLUSIVE,
                SlurmGpus.TOLD);
    }

    @Override
    public List<String> rootsVariables() {
        return List.of(SlurmClient.CONF);
    }

    @Override
    public boolean startsJobs(String program) {
        // In Debian, slurmstepd is a link to slurmstepd-wlm.
        return program.equals("slurmstepd") || program.equals("slurmstepd-wlm");
    }

    /** Names no attempt, because the Epilog of a requeued job already sees the next attempt's number. */
    @Override
    public JobName identify(Map<String, String> env) {
        return new JobName(new JobId(Variables.number(env, JOB)), null);
    }

    @Override
    public Allocation describe(Map<String, String> env) {
        JobId nativeId = identify(env).id();
        String user = Variables.required(env, USER);
        String counts = Variables.required(env, SlurmShare.CPUS);
        String node = env.getOrDefault(NODE, "");
        Optional<SlurmSite> site = sites.find(env.get(SlurmClient.CONF));
        Set<Controller> held = site.map(SlurmSite::notOurs).orElse(Set.of());
        boolean slurmLimitsMemory = held.contains(Controller.MEMORY);
        SlurmClient slurm = client(env);
        Optional<SlurmRow> row = rowAtStart(slurm, nativeId, slurmLimitsMemory);
        SlurmShare share = SlurmShare.of(counts, node, row.map(SlurmRow::hosts).orElse(null));
        int cpus = row.map(share::cpus).orElse(0);
        Map<String, String> context = new HashMap<>(Variables.only(env, List.of(NODE, SLUID, SlurmClient.CONF)));
        site.map(SlurmSite::hooks).ifPresent(context::putAll);
        if (row.map(SlurmRow::hasSeveralTasks).orElse(true)) {
            context.put(Origin.THREADS, "0");
        } else if (cpus > share.slots()) {
            context.put(Origin.THREADS, Integer.toString(share.slots()));
        }
        JobId id = row.map(SlurmRow::id).orElse(nativeId);
        LimitValues.Memory memory = row.isEmpty()
                ? LEFT_TO_SLURM
                : share.memory(row.get(), () -> slurmLimitsMemory ? Optional.empty() : slurm.memoryOn(node, id));
        Span wallTime = row.map(SlurmRow::timeLimit).orElse(Span.UNLIMITED);
        Spread spread = row.filter(job -> job.nodes() > 1)
                .map(job -> Spread.of(node, job.nodes(), job.hosts()))
                .orElse(null);
        String restarts = row.map(job -> job.get(SlurmRow.Field.RESTARTS)).orElse("0");
        row.ifPresent(job -> context.putAll(traits(job, slurm)));
        if (!env.getOrDefault(SlurmGpus.TOLD, "").isBlank()
                || row.filter(SlurmRow::hasGpus).isPresent()) {
            context.put(Origin.HAS_GPUS, "");
        }
        context.put(Origin.KILL_WAIT, site.map(SlurmSite::killWait).orElse(SlurmSite.USUAL_KILL_WAIT));
        SlurmPartition partition = site.map(known -> known.partition(env.getOrDefault(PARTITION, ""), node))
                .orElse(SlurmPartition.UNKNOWN);
        Asked asked = row.map(job -> new SlurmRequest(job, share, partition).asked(env))
                .orElseGet(() -> new Asked(
                        null,
                        null,
                        new Asked.Cpus(share.slots(), null, null, null, partition.step(), false),
                        partition.most()));
        return new Allocation(
                id,
                new Attempt(env.getOrDefault(RESTARTS, restarts)),
                user,
                env.get(PARTITION),
                row.map(SlurmRow::labels).orElse(Labels.NONE),
                new LimitValues(share.slots(), memory, null, null, null, wallTime, null),
                new Origin(Scheduler.SLURM, nativeId, true, spread, asked, context),
                null,
                List.of(),
                held,
                cpus,
                SlurmGpus.granted(env, node, row, slurm));
    }

    /** The context entries that say what kind of job this is. A requeued job costs a further call to the controller. */
    private static Map<String, String> traits(SlurmRow job, SlurmClient slurm) {
        Map<String, String> traits = new HashMap<>();

        if (!job.hasScript()) {
            traits.put(Origin.INTERACTIVE, "");
            // A job that may come from salloc counts as an allocation, because an OOM kill then takes only one process.
            if (!comesFromSrun(job, slurm)) {
                traits.put(Origin.ALLOCATION, "");
            }
        } else if (!job.get(SlurmRow.Field.RESTARTS).equals("0")) {
            try {
                slurm.job(new JobId(job.get(SlurmRow.Field.JOB)))
                        .map(SlurmRerun::earlier)
                        .filter(limits -> !limits.isEmpty())
                        .ifPresent(limits -> traits.put(Origin.EARLIER_MEMORY, String.join(", ", limits)));
            } catch (Refusal silent) {
                LOG.warn("job {}: its earlier attempts are unknown: {}", job.id(), silent.getMessage());
            }
        }
        return traits;
    }

    /** srun names every part of a heterogeneous job after the first part's command, so a later part costs a call. */
    private static boolean comesFromSrun(SlurmRow job, SlurmClient slurm) {
        try {
            return job.isNamedAfterItsCommand()
                    || job.leader()
                            .flatMap(first -> slurm.job(first, true))
                            .filter(SlurmRow::isNamedAfterItsCommand)
                            .isPresent();
        } catch (Refusal silent) {
            LOG.warn("job {} counts as an allocation: {}", job.id(), silent.getMessage());
            return false;
        }
    }

    /**
     * Empty if the controller is silent and the job lives in Slurm's cgroups. The agent then watches the job all the
     * same, under the raw number that the Prolog was given.
     */
    private static Optional<SlurmRow> rowAtStart(SlurmClient slurm, JobId nativeId, boolean canBeWatched) {
        try {
            return Optional.of(slurm.job(nativeId, true)
                    .orElseThrow(() -> Refusal.ofNode(
                            "squeue does not list job " + nativeId + ": check that it asks this node's cluster")));
        } catch (Refusal silent) {
            if (!canBeWatched) {
                throw silent;
            }
            LOG.warn("job {} is watched without the controller's word: {}", nativeId, silent.getMessage());
            return Optional.empty();
        }
    }

    /**
     * Asks for the job's state before slurmstepd reports the script's end. At this moment only a job that Slurm has
     * stopped is COMPLETING, which tells a cancelled script that exits 0 from a script that finished. The Epilog sees
     * every job as COMPLETING.
     */
    @Override
    public SchedulerStatus scriptEnded(JobFacts job) {
        SlurmRow row = row(job).orElse(null);
        if (row == null) {
            return SchedulerStatus.UNKNOWN;
        }
        atScriptEnd.get().put(job.key(), row);
        SlurmEnding ending = new SlurmEnding(row, Questions.context(job), job.attempt());
        return row.schedulerStatus(job.attempt())
                .endingAs(
                        row.isCompleting()
                                ? new Verdict(Reason.ENDED_BY_SCHEDULER, true, false, ending.why())
                                : Verdict.of(Reason.COMPLETED));
    }

    /** A job that went well costs the controller one call at its end: either from the TaskEpilog or from here. */
    @Override
    public SchedulerExit ending(Map<String, String> env, JobFacts job) {
        SchedulerStatus told = SchedulerStatus.UNKNOWN.withEndedAt(SlurmRow.pastTime(env.get(END_TIME)));
        SlurmRow earlier = atScriptEnd.get().asMap().remove(job.key());
        if (earlier != null) {
            SchedulerExit exit = new SlurmEnding(earlier, env, job.attempt()).fromScriptsEnd();
            if (exit.byScheduler()) {
                // The output has given the wall time at the script's end, and this Epilog can come seconds later.
                return exit.with(
                        told.endingAs(Verdict.of(Reason.ENDED_BY_SCHEDULER)).withEndedAt(earlier.answered()));
            }
        }
        if (sites.find(env.get(SlurmClient.CONF))
                .filter(SlurmSite::runsPrologInJob)
                .isPresent()) {
            return row(job).map(row -> endingInJob(row, env, job, earlier != null))
                    .orElse(SchedulerExit.UNKNOWN)
                    .with(told);
        }
        SchedulerExit own = SlurmEnding.ownExit(env).with(told);
        return earlier != null ? own : endingByController(env, job, own);
    }

    /** For a job whose script's end no TaskEpilog has reported here. {@code own} is what the Epilog's variables say. */
    private SchedulerExit endingByController(Map<String, String> env, JobFacts job, SchedulerExit own) {
        SlurmState state = SlurmEnding.failed(own) || !env.containsKey(END_TIME)
                ? SlurmState.UNKNOWN
                : state(job).orElse(null);
        if (state == null) {
            // The controller is silent, and a second question would only make the Epilog wait again.
            return own;
        }
        if (state.ranStraightThrough(job.attempt())) {
            return own.with(state.schedulerStatus());
        }
        SlurmRow row = row(job).orElse(null);
        if (row == null) {
            return own;
        }
        boolean stopped =
                state.isKnown() ? state.wasStopped() : !SlurmEnding.failed(own) && scriptIsUnreported(row, job);
        SchedulerStatus last = row.schedulerStatus(job.attempt());
        SchedulerExit exit = new SlurmEnding(row, env, job.attempt()).fromEpilog(stopped);
        return doubting(exit, state, row, job)
                .with(
                        last.endedAt() == null
                                ? last.withEndedAt(own.schedulerStatus().endedAt())
                                : last);
    }

    /** With PrologFlags=RunInJob the Epilog is always told status 0, so the status comes from squeue's row. */
    private SchedulerExit endingInJob(SlurmRow row, Map<String, String> env, JobFacts job, boolean sawScriptEnd) {
        SlurmEnding ending = new SlurmEnding(row, env, job.attempt());
        if (sawScriptEnd) {
            return ending.fromRowAlone(false);
        }
        SlurmState state = state(job).orElse(SlurmState.UNKNOWN);
        return doubting(ending.fromRowAlone(state.wasStopped()), state, row, job);
    }

    private Optional<SlurmState> state(JobFacts job) {
        return Questions.ask(
                job, origin -> new SlurmState(client(origin.context()).json(origin.nativeId())));
    }

    /**
     * Before 23.11, or without JSON, Slurm does not show an Epilog that a job was cancelled. A cancellation then leaves
     * no trace in an allocation that runs no step, or in a job whose slurmstepd has died. Such a success is in doubt.
     */
    private SchedulerExit doubting(SchedulerExit exit, SlurmState state, SlurmRow row, JobFacts job) {
        if (state.isKnown() || exit.byScheduler() || !Objects.equals(exit.exitStatus(), 0)) {
            return exit;
        }
        boolean missesTaskEpilog = row.runsScriptOn(node(job))
                && conf(job)
                        .filter(conf -> conf.callsTaskEpilog() && !conf.keepsAccounts())
                        .isPresent();
        return missesTaskEpilog || job.context(Origin.ALLOCATION).isPresent()
                ? new SchedulerExit(false, Detail.PERHAPS_CANCELLED, 0, false)
                : exit;
    }

    /**
     * Whether Slurm is ending the job although nobody has reported its script's end, as after slurmstepd has died. A
     * controller that keeps accounts drops the batch step at that report. Any other lists the step to the last.
     */
    private boolean scriptIsUnreported(SlurmRow row, JobFacts job) {
        return conf(job).filter(SlurmConf::keepsAccounts).isPresent()
                && row.runsScriptOn(node(job))
                && Questions.ask(job, origin -> client(origin.context()).steps(row.id(), "batch"))
                        .filter(steps -> !steps.isEmpty())
                        .isPresent();
    }

    private Optional<SlurmConf> conf(JobFacts job) {
        return sites.find(Questions.context(job).get(SlurmClient.CONF)).map(SlurmSite::conf);
    }

    @Override
    public Listing listing(JobId nativeId, Map<String, String> context) {
        return schedulerStatus(nativeId, context, null).listing();
    }

    @Override
    public SchedulerStatus schedulerStatus(JobFacts job, boolean mayBeSuspended) {
        return Questions.ask(job, origin -> schedulerStatus(origin.nativeId(), origin.context(), job.attempt()))
                .orElse(SchedulerStatus.UNKNOWN);
    }

    private SchedulerStatus schedulerStatus(JobId nativeId, Map<String, String> context, @Nullable Attempt attempt) {
        return client(context)
                .job(nativeId)
                .map(row -> new SlurmEnding(row, context, attempt).status())
                .orElse(SchedulerStatus.of(Listing.GONE));
    }

    @Override
    public void noteKill(JobRecord record, Reruns reruns) {
        JobFacts job = record.facts();
        Supplier<Boolean> once = Suppliers.memoize(() -> {
            row(job).filter(row -> row.isRunning() && row.isAttempt(job.attempt()))
                    .ifPresent(row -> {
                        SlurmClient slurm = client(Questions.context(job));
                        if (!new SlurmRerun(record, row, slurm).arrange(reruns)) {
                            new SlurmKill(record, row, slurm, afterGrace)
                                    .tell(settings.get().slurm().adminComment());
                        }
                    });
            return true;
        });
        // A second caller waits here until the first has told Slurm.
        Preconditions.checkState(
                noted.get().asMap().computeIfAbsent(job.key(), key -> once).get());
    }

    @Override
    public void tellOwner(JobFacts job, String line) {
        Questions.tell(
                job,
                () -> client(Questions.context(job))
                        .tell(Objects.requireNonNull(job.origin()).nativeId(), line));
    }

    /**
     * Cancels the job. Otherwise Slurm would take a script that catches SIGTERM and exits 0 for a success, and start
     * the jobs that depend on that success.
     */
    @Override
    public void noteCutShort(JobFacts job) {
        row(job).filter(row -> row.isRunning() && !row.isCompleting() && row.isAttempt(job.attempt()))
                .ifPresent(row ->
                        Questions.tell(job, () -> client(Questions.context(job)).cancel(row.id())));
    }

    private Optional<SlurmRow> row(JobFacts job) {
        return Questions.ask(job, origin -> client(origin.context()).job(origin.nativeId()))
                .flatMap(listed -> listed);
    }

    /** Slurm's name for this node. */
    static String node(JobFacts job) {
        return Questions.context(job).getOrDefault(NODE, job.node());
    }

    /** Slurm's commands lie in schedulers.slurm.bin-dir, or else beside the running slurmd, as in /opt/slurm/bin. */
    SlurmClient client(Map<String, String> context) {
        Path configured = settings.get().slurm().binDir();
        return new SlurmClient(runner, configured == null ? installedIn.get().orElse(null) : configured, context);
    }
}
