package org.cgwarden.cli.job;

import com.google.common.cache.CacheBuilder;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.Map;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.Audience;
import org.cgwarden.cli.common.JobOptions;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.protocol.Status;
import org.cgwarden.report.OwnerText;
import org.cgwarden.scheduler.Schedulers;
import org.cgwarden.supervisor.Jobs;
import org.cgwarden.supervisor.ProcessMover;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "summary",
        description = "Print a job's kill reason or a short summary, as its script or a task ends (for hooks).",
        customSynopsis = "cgwarden summary --job ID [--if-killed]",
        footer = "%nThe job goes on until its epilog. Its owner may ask.")
public final class SummaryCommand implements Action {
    private final Jobs jobs;
    private final Schedulers schedulers;
    private final ProcessMover mover;
    private final Told told;

    @Mixin
    private JobOptions job;

    @Option(names = "--if-killed", description = "Print only a kill reason, and only for the first task that asks.")
    private boolean ifKilled;

    /** The latest jobs of which one task has printed the reason, so that a hundred ranks do not repeat it. */
    @Singleton
    public static final class Told {
        private final Map<JobKey, Boolean> jobs = CacheBuilder.newBuilder()
                .maximumSize(1024)
                .<JobKey, Boolean>build()
                .asMap();

        @Inject
        Told() {}
    }

    @Inject
    SummaryCommand(Jobs jobs, Schedulers schedulers, ProcessMover mover, Told told) {
        this.mover = mover;
        this.jobs = jobs;
        this.schedulers = schedulers;
        this.told = told;
    }

    @Override
    public int run(Caller caller) {
        return job.joining(caller, jobs, schedulers, facts -> {
            JobRecord now = jobs.taskEnded(facts.key());
            Origin origin = facts.origin();
            Verdict foreseen = null;
            if (origin != null && !now.wasKilled() && !ifKilled && isSchedulersHook(caller, facts)) {
                SchedulerStatus schedulerStatus =
                        schedulers.of(origin.scheduler()).scriptEnded(facts);
                foreseen = schedulerStatus.ending();
                now = jobs.inform(facts.key(), schedulerStatus);
            }
            Summary wanted = jobs.lookUp(facts.id())
                    .map(held -> held.treatment().summary())
                    .orElse(Summary.ALWAYS);
            if (ifKilled
                    ? now.wasKilled() && told.jobs.put(facts.key(), true) == null
                    : OwnerText.isWanted(now, wanted)) {
                caller.out().println(new Audience(caller).fit(OwnerText.message(now, foreseen)));
            }
            if (origin != null && now.wasKilled()) {
                // While this hook waits, the job cannot end well before a slow controller has heard of the kill.
                schedulers.of(origin.scheduler()).noteKill(now);
            }
            return Status.OK;
        });
    }

    /** An owner who said that their script had ended would choose how their job is recorded. */
    private boolean isSchedulersHook(Caller caller, JobFacts job) {
        return caller.uid().isRoot()
                || mover.isSchedulers(Launcher.of(caller).process().pid(), job);
    }
}
