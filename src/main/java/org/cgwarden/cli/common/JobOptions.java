package org.cgwarden.cli.common;

import jakarta.inject.Inject;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntSupplier;
import java.util.function.ToIntFunction;
import org.cgwarden.cli.Dispatcher;
import org.cgwarden.lifecycle.Attempts;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.metrics.HealthCounts;
import org.cgwarden.metrics.NodeHealth.Stage;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import org.cgwarden.scheduler.JobName;
import org.cgwarden.scheduler.SchedulerAdapter;
import org.cgwarden.scheduler.Schedulers;
import org.cgwarden.supervisor.Jobs;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** How a hook names its job: outright, or through its scheduler's variables. */
public final class JobOptions {
    @Option(names = "--job", paramLabel = "ID", description = "The job's id. An array task is 1234_5 or 1234[5].")
    private @Nullable JobId id;

    @Option(names = "--attempt", paramLabel = "TOKEN", description = "Which run of the job (default: the current one).")
    private @Nullable Attempt attempt;

    @Option(
            names = "--from",
            paramLabel = "SCHEDULER",
            description = "Take the job from slurm, gridengine, lsf or pbs.")
    private @Nullable Scheduler from;

    @Option(
            names = "--hook",
            description = "For hooks: exit 69 if the node is at fault, and 66 if there is no such job.")
    private boolean hook;

    @Spec(Spec.Target.MIXEE)
    private CommandSpec mixee;

    /** picocli makes this object, so {@link Dispatcher} fills the field in afterwards. */
    @Inject
    HealthCounts health;

    @Nullable
    public JobId id() {
        return id;
    }

    @Nullable
    public Attempt attempt() {
        return attempt;
    }

    public boolean hasSource() {
        return from != null;
    }

    /** The scheduler's adapter, with the caller's values of its variables. */
    public record Source(SchedulerAdapter adapter, Map<String, String> variables) {}

    public Optional<Source> source(Caller caller, Schedulers schedulers) {
        return Optional.ofNullable(from).map(schedulers::of).map(adapter -> {
            Set<String> names = new HashSet<>(adapter.variables());
            if (caller.uid().isRoot()) {
                names.addAll(adapter.rootsVariables());
            }
            return new Source(adapter, caller.environment(names));
        });
    }

    public JobName name(Optional<Source> source) {
        if (id != null) {
            return new JobName(id, attempt);
        }
        JobName named =
                source.map(known -> known.adapter().identify(known.variables())).orElseThrow(JobOptions::unnamed);
        return attempt == null ? named : new JobName(named.id(), attempt);
    }

    public static Refusal unnamed() {
        return Refusal.ofRequest("no job is named: give --job ID or --from SCHEDULER");
    }

    /** Runs a command that is for the current attempt of a job that the caller may join. */
    public int joining(Caller caller, Jobs jobs, Schedulers schedulers, ToIntFunction<JobFacts> command) {
        return reporting(caller, () -> {
            JobName name = name(source(caller, schedulers));
            // If a job has lost its state, its owner is only a guess. The caller may be the true owner, so treat the
            // job as missing, and do not fail the caller's hook.
            Optional<Job> job = jobs.lookUp(name.id())
                    .filter(found ->
                            found.isOpen() && (!found.hasLostItsState() || Access.mayJoin(caller, found.facts())));
            if (job.isEmpty() && hook) {
                return Status.NO_SUCH_JOB;
            }
            JobFacts facts = job.map(Job::facts)
                    .filter(found -> Access.mayJoin(caller, found))
                    .orElseThrow(() -> Access.noSuchJob(caller, name.id()));
            if (Attempts.match(job.orElseThrow(), name.attempt(), false) == Attempts.Match.OTHER) {
                throw Refusal.ofRequest("attempt " + name.attempt() + " of job " + name.id()
                        + " is not the current one: leave out --attempt, or start it first");
            }
            return command.applyAsInt(facts);
        });
    }

    /** Gives a hook the status that tells it whose fault a refusal is. */
    public int reporting(Caller caller, IntSupplier command) {
        try {
            return command.getAsInt();
        } catch (RuntimeException failure) {
            Refusal refusal = Dispatcher.refusalFor(failure);
            caller.err().println("cgwarden: " + refusal.getMessage());
            boolean unavailable = hook && refusal.fault() == Refusal.Fault.NODE;
            count(caller, refusal, unavailable);
            return unavailable ? Status.UNAVAILABLE : Status.REFUSED;
        }
    }

    private void count(Caller caller, Refusal refusal, boolean unavailable) {
        // Count a refused start only for a caller who may start jobs.
        boolean starts = Set.of("start", "run").contains(mixee.name()) && caller.isTrusted();
        if (unavailable && (starts || Set.of("exec", "attach").contains(mixee.name()))) {
            health.noteNodeFault(starts ? Stage.START : Stage.JOIN);
        } else if (starts) {
            health.noteRefusedStart(refusal.fault());
        }
    }
}
