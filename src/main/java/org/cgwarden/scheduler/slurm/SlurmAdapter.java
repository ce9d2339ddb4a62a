package org.cgwarden.scheduler.slurm;

import com.google.common.base.Splitter;
import com.google.common.base.Suppliers;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Attempt;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Scheduler;
import org.cgwarden.model.SchedulerExit;
import org.cgwarden.model.Text;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.JobName;
import org.cgwarden.scheduler.Listing;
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
    private static final String NODE = "SLURMD_NODENAME";
    private static final String NODES = "SLURM_NODELIST";
    private static final String CPUS = "SLURM_JOB_CPUS_PER_NODE";
    private static final Pattern REPEATED_COUNT = Pattern.compile("([0-9]{1,6})(?:\\(x([0-9]{1,6})\\))?");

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
        return List.of(JOB, USER, PARTITION, RESTARTS, WAIT_STATUS, NODE, NODES, CPUS);
    }

    @Override
    public List<String> rootsVariables() {
        return List.of(SlurmClient.CONF);
    }

    @Override
    public boolean startsJobs(String program) {
        return program.equals("slurmstepd");
    }

    /** With no attempt: the Epilog of a requeued job already sees the next one's number. */
    @Override
    public JobName identify(Map<String, String> env) {
        return new JobName(new JobId(Variables.number(env, JOB)), null);
    }

    @Override
    public Allocation describe(Map<String, String> env) {
        JobId nativeId = identify(env).id();
        String user = Variables.required(env, USER);
        SlurmClient slurm = client(env);
        int slots = slots(env, slurm);
        SlurmRow row = slurm.job(nativeId)
                .orElseThrow(() -> Refusal.ofNode(
                        "squeue does not list job " + nativeId + ": check that it asks this node's cluster"));
        return new Allocation(
                row.id(),
                new Attempt(env.getOrDefault(RESTARTS, row.get(SlurmRow.Field.RESTARTS))),
                user,
                env.get(PARTITION),
                null,
                new LimitValues(slots, row.memory(slots), null, null, null, row.timeLimit(), null),
                new Origin(Scheduler.SLURM, nativeId, true, Variables.only(env, List.of(NODE, SlurmClient.CONF))),
                null);
    }

    /**
     * The Epilog sees every job as COMPLETING. Only now, before the script's end is reported, does that state tell
     * a cancelled script that exits 0 from one that finished.
     */
    @Override
    public void scriptEnded(JobFacts job) {
        ask(job).ifPresent(row -> atScriptEnd.get().put(job.key(), row));
    }

    @Override
    public SchedulerExit ending(Map<String, String> env, JobFacts job) {
        SchedulerExit own = SchedulerExit.ofWaitStatus(Ints.tryParse(env.getOrDefault(WAIT_STATUS, "")));
        SlurmRow earlier = atScriptEnd.get().asMap().remove(job.key());
        if (earlier != null) {
            return earlier.isCompleting() ? SchedulerExit.UNKNOWN.causedByScheduler(cause(earlier, job)) : own;
        }
        if (own.exitStatus() != null && own.exitStatus() != 0) {
            return own;
        }
        // Slurm fills in the Epilog's variables before it stops a job, so they say 0 while the controller knows better.
        return ask(job).map(row -> {
                    SchedulerExit late = SchedulerExit.ofWaitStatus(Ints.tryParse(row.get(SlurmRow.Field.WAIT_STATUS)));
                    String cause = cause(row, job);
                    boolean failed = Objects.requireNonNullElse(late.exitStatus(), 0) != 0;
                    return cause != null || failed ? late.causedByScheduler(cause) : own;
                })
                .orElse(own);
    }

    @Override
    public Listing listing(JobFacts job) {
        Origin origin = job.origin();
        if (origin == null) {
            return Listing.UNKNOWN;
        }
        try {
            return client(origin.context())
                            .job(origin.nativeId())
                            .filter(row -> row.isCompleting() || (row.isRunning() && row.isAttempt(job.attempt())))
                            .isPresent()
                    ? Listing.LISTED
                    : Listing.GONE;
        } catch (Refusal e) {
            LOG.warn("job {}: {}", job.id(), e.getMessage());
            return Listing.UNKNOWN;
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
        boolean scriptWasHere =
                row.hasScript() && row.get(SlurmRow.Field.BATCH_HOST).equals(node);
        if (row.nodes() > 1 && !scriptWasHere && !row.isCompleting()) {
            attempt(job, () -> slurm.tell(origin.nativeId(), reason));
            attempt(job, () -> fail(job, row, slurm));
        }
    }

    /** A script dies before it can exit 0. Steps die a little later, as their TaskEpilog has the reason to print. */
    private void fail(JobFacts job, SlurmRow row, SlurmClient slurm) {
        if (row.hasScript()) {
            slurm.killScript(row.id());
        } else {
            slurm.steps(row.id()).forEach(step -> afterGrace.execute(() -> attempt(job, () -> slurm.killStep(step))));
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
        String message = Objects.requireNonNullElse(record.message(), "");
        return message.lines()
                .findFirst()
                .orElse("cgwarden: job " + record.facts().id() + " killed");
    }

    private static @Nullable String cause(SlurmRow row, JobFacts job) {
        if (!row.isAttempt(job.attempt())) {
            return "it was requeued";
        }
        return row.get(SlurmRow.Field.REASON).equals("TimeLimit") ? "its time ran out" : null;
    }

    /** The counts, such as {@code 4(x2),1}, are in the order of the job's nodes. */
    private static int slots(Map<String, String> env, SlurmClient slurm) {
        List<Integer> counts = new ArrayList<>();
        for (String part : Splitter.on(',').split(Variables.required(env, CPUS))) {
            Matcher count = REPEATED_COUNT.matcher(part);
            if (!count.matches()) {
                throw Refusal.ofNode(CPUS + " holds " + Text.quote(part) + ": expected a count such as 4 or 4(x2)");
            }
            int nodes = count.group(2) == null ? 1 : Integer.parseInt(count.group(2));
            counts.addAll(Collections.nCopies(nodes, Integer.valueOf(count.group(1))));
        }
        if (Set.copyOf(counts).size() == 1) {
            return counts.get(0);
        }
        int place = slurm.hostNames(Variables.required(env, NODES)).indexOf(Variables.required(env, NODE));
        if (place < 0 || place >= counts.size()) {
            throw Refusal.ofNode(NODES + " and " + CPUS + " give this node no CPUs: check " + NODE);
        }
        return counts.get(place);
    }
}
