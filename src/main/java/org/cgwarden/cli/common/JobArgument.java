package org.cgwarden.cli.common;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.cgwarden.lifecycle.Attempts;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.record.history.History;
import org.cgwarden.supervisor.Jobs;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The job that an admin's or owner's command names. */
public final class JobArgument {
    @Parameters(paramLabel = "ID", arity = "0..1", description = "The job's id.")
    private @Nullable JobId id;

    @Option(
            names = "--attempt",
            paramLabel = "TOKEN",
            description = "Act only if this attempt (run) of the job is the current one.")
    private @Nullable Attempt attempt;

    public boolean isGiven() {
        return id != null;
    }

    JobId id() {
        if (id == null) {
            throw Refusal.ofRequest("no job is named: give its id, as cgwarden status shows it");
        }
        return id;
    }

    public Optional<JobKey> find(Caller caller, Jobs jobs) {
        return jobs.lookUp(id())
                .filter(held ->
                        Attempts.match(held, attempt, Launcher.of(caller).predates(held.startedAt()))
                                == Attempts.Match.SAME)
                .map(Job::facts)
                .filter(facts -> Access.mayManage(caller, facts))
                .map(JobFacts::key);
    }

    /**
     * Stops the job. If the request was resent, the first request may have stopped the job, so look in the history too.
     */
    public JobRecord stop(Caller caller, Jobs jobs, History history, Verdict verdict) {
        return find(caller, jobs)
                .map(key -> jobs.stop(key, verdict))
                .or(() -> Launcher.of(caller).predates(Span.UNLIMITED)
                        ? history.latest(
                                id(), old -> verdict.equals(old.verdict()) && Access.mayManage(caller, old.facts()))
                        : Optional.empty())
                .orElseThrow(() -> notFound(caller, jobs));
    }

    public JobRecord suspend(Caller caller, Jobs jobs, boolean freeze) {
        Access.requireTrusted(caller, "suspend and resume jobs");
        JobRecord after =
                jobs.suspend(find(caller, jobs).orElseThrow(() -> notFound(caller, jobs)), freeze, Launcher.of(caller));
        if (after.verdict() != null) {
            throw Refusal.ofRequest("job " + id() + " has ended: see its report");
        }
        return after;
    }

    public Refusal notFound(Caller caller, Jobs jobs) {
        refuseArray(id(), tasksOf(id(), jobs.running(), new Audience(caller)));
        return Access.noSuchJob(caller, id());
    }

    public static List<JobRecord> tasksOf(JobId array, List<JobRecord> running, Audience audience) {
        return running.stream()
                .filter(job -> audience.maySee(job) && job.facts().id().array().equals(Optional.of(array)))
                .toList();
    }

    public static void refuseArray(JobId array, List<JobRecord> tasks) {
        if (!tasks.isEmpty()) {
            throw Refusal.ofRequest(array + " is an array: name one of its tasks, such as "
                    + tasks.get(0).facts().id());
        }
    }

    public static String outcome(JobRecord job, Reason wanted) {
        Reason reason = Objects.requireNonNull(job.verdict()).reason();
        String name = "job " + job.facts().id();
        if (job.phase() == Phase.STUCK) {
            return name + " is stuck: a process will not go, and the job keeps its CPUs until it does";
        }
        return name + (reason == wanted ? " " + reason.word() : " had already ended: " + reason.word());
    }
}
