package org.cgwarden.cli.job;

import com.google.common.cache.CacheBuilder;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.Optional;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.Audience;
import org.cgwarden.cli.common.JobOptions;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.lifecycle.JoinOptions;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.protocol.Status;
import org.cgwarden.report.OwnerText;
import org.cgwarden.scheduler.HookMarks;
import org.cgwarden.scheduler.SchedulerAdapter;
import org.cgwarden.scheduler.Schedulers;
import org.cgwarden.supervisor.Jobs;
import org.cgwarden.supervisor.ProcessMover;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "summary",
        description = "Print a job's kill reason or a short summary, as its script or a task ends (for hooks).",
        customSynopsis = "cgwarden summary --job ID [--if-killed] [--step STEP]",
        footer = "%nsummary does not end the job. The job's owner may run it.")
public final class SummaryCommand implements Action {
    private final Jobs jobs;
    private final Schedulers schedulers;
    private final ProcessMover mover;
    private final Told told;

    @Mixin
    private JobOptions job;

    @Option(names = "--if-killed", description = "Print only a kill reason, and only for the first task that asks.")
    private boolean ifKilled;

    @Option(names = "--step", paramLabel = "STEP", description = "The step of Slurm's that has ended (default: all).")
    private @Nullable String step;

    /** Remembers what has lately been printed for a job, so that a hundred ranks do not repeat the same text. */
    @Singleton
    public static final class Told {
        private final Map<String, Boolean> told = CacheBuilder.newBuilder()
                .maximumSize(1024)
                .<String, Boolean>build()
                .asMap();

        boolean isFirst(JobKey job, String what) {
            return told.put(job + " " + Text.cut(what, 40, ""), true) == null;
        }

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
            // Only a step's hook has the variables of a task.
            JoinOptions options =
                    step == null ? JoinOptions.NONE : JoinOptions.of(caller.environment(JoinOptions.VARIABLES));
            JobRecord now = jobs.taskEnded(facts.key(), step, options);
            Origin origin = facts.origin();
            Verdict foreseen = null;
            if (origin != null && !now.wasKilled() && !ifKilled && isSchedulersHook(caller, facts)) {
                jobs.scriptEnded(facts.key(), Launcher.of(caller).process().pid());
                SchedulerStatus schedulerStatus =
                        schedulers.of(origin.scheduler()).scriptEnded(facts);
                foreseen = schedulerStatus.ending();
                now = jobs.inform(facts.key(), schedulerStatus);
            }
            Optional<Job> held = jobs.lookUp(facts.id());
            Summary wanted = held.map(found -> found.treatment().summary()).orElse(Summary.ALWAYS);
            printNotice(caller, facts);
            if (ifKilled ? hasNewLoss(now) : OwnerText.isWanted(now, wanted)) {
                caller.out().println(new Audience(caller).fit(OwnerText.message(now, foreseen)));
            }
            if (origin != null && now.wasKilled()) {
                // Tell the scheduler of the kill while this hook waits, so that the job cannot end as a success before
                // a slow controller has heard of the kill.
                SchedulerAdapter adapter = schedulers.of(origin.scheduler());
                adapter.noteKill(
                        now, held.map(found -> found.treatment().reruns()).orElse(Reruns.NONE));
                if (!ifKilled
                        && now.endedAs(Reason.WALL_TIME_LIMIT)
                        && held.map(Job::grace).isPresent()
                        && isSchedulersHook(caller, facts)) {
                    caller.out().flush();
                    adapter.noteCutShort(facts);
                }
            }
            return Status.OK;
        });
    }

    /**
     * Whether there is a new kill to print. An allocation also prints each lost process now, as it has no script's end.
     */
    private boolean hasNewLoss(JobRecord now) {
        JobFacts facts = now.facts();
        if (now.wasKilled()) {
            return told.isFirst(facts.key(), "kill " + step);
        }
        return facts.context(Origin.ALLOCATION).isPresent()
                && now.oomKills() > 0
                && told.isFirst(facts.key(), "lost " + now.oomKills());
    }

    /**
     * Prints the prolog's notices if no earlier hook could print them. The script's hook or the first step's does this.
     */
    private void printNotice(Caller caller, JobFacts job) {
        Origin origin = job.origin();
        if (origin != null && origin.context().containsKey(Origin.NO_FIRST_HOOK) && (!ifKilled || "0".equals(step))) {
            String notice = HookMarks.notice(origin.scheduler(), origin.nativeId());
            if (!notice.isEmpty() && told.isFirst(job.key(), "notice")) {
                caller.out().println(notice);
            }
        }
    }

    /**
     * Only the scheduler's hook may say that the script has ended, or an owner could choose how their job is recorded.
     */
    private boolean isSchedulersHook(Caller caller, JobFacts job) {
        return caller.uid().isRoot()
                || mover.isSchedulers(Launcher.of(caller).process().pid(), job);
    }
}
