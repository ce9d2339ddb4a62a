package org.cgwarden.cli.job;

import jakarta.inject.Inject;
import java.util.Optional;
import org.cgwarden.cli.common.Access;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.JobOptions;
import org.cgwarden.cli.common.JsonOption;
import org.cgwarden.lifecycle.Attempts;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.protocol.Status;
import org.cgwarden.record.history.History;
import org.cgwarden.report.JobReport;
import org.cgwarden.report.OwnerText;
import org.cgwarden.scheduler.JobName;
import org.cgwarden.scheduler.Schedulers;
import org.cgwarden.supervisor.Jobs;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "end",
        description = "End a job, kill its remaining processes and print its report (the epilog).",
        customSynopsis = "cgwarden end --job ID",
        footer = "%nThe status is 0 even if the job has ended already, or never began.")
public final class EndCommand implements Action {
    private final Jobs jobs;
    private final Schedulers schedulers;
    private final History history;

    @Mixin
    private JobOptions job;

    @Option(names = "--brief", description = "Print only the kill reason or a short summary.")
    private boolean brief;

    @Option(names = "--exit-status", description = "Exit 137 if the job was killed.")
    private boolean tellsOfKill;

    @Mixin
    private JsonOption json;

    @Inject
    EndCommand(Jobs jobs, Schedulers schedulers, History history) {
        this.jobs = jobs;
        this.schedulers = schedulers;
        this.history = history;
    }

    @Override
    public int run(Caller caller) {
        return job.reporting(caller, () -> {
            Access.requireTrusted(caller, "end jobs");
            Optional<JobOptions.Source> source = job.source(caller, schedulers);
            JobName name = job.name(source);
            Optional<Job> current = jobs.lookUp(name.id());
            Optional<JobRecord> told = current.flatMap(held -> end(held, name, source, caller));
            Summary wanted = current.filter(any -> told.isPresent())
                    .map(held -> held.treatment().summary())
                    .orElse(Summary.ALWAYS);
            Optional<JobRecord> ended =
                    told.or(() -> history.latest(name.id(), old -> Attempts.names(name.attempt(), old.facts())));
            json.print(
                    caller,
                    ended.orElse(null),
                    () -> ended.filter(record -> !brief || OwnerText.isWanted(record, wanted))
                            .map(brief ? OwnerText::message : JobReport::text)
                            .orElse(""));
            return tellsOfKill && ended.filter(JobRecord::wasKilled).isPresent() ? Status.KILLED : Status.OK;
        });
    }

    /** Empty if this epilog belongs, or may belong, to another attempt than the one that the agent holds. */
    private Optional<JobRecord> end(Job held, JobName name, Optional<JobOptions.Source> source, Caller caller) {
        Attempts.Match match =
                Attempts.match(held, name.attempt(), Launcher.of(caller).predates(held.startedAt()));
        if (match == Attempts.Match.OTHER) {
            return Optional.empty();
        }
        JobRecord after = jobs.end(
                held.facts(),
                held.isRunning() ? ending(source, held.facts()) : SchedulerExit.UNKNOWN,
                match,
                Launcher.of(caller).waitingSince());
        if (after.verdict() == null) {
            caller.err()
                    .println("cgwarden: " + held
                            + " still has processes or has yet to run, and has lost its state, so it may be a later attempt:"
                            + " if it is not, run cgwarden end --job "
                            + held.facts().id());
        }
        return Optional.of(after).filter(record -> record.verdict() != null);
    }

    private static SchedulerExit ending(Optional<JobOptions.Source> source, JobFacts facts) {
        return source.map(known -> known.adapter().ending(known.variables(), facts))
                .orElse(SchedulerExit.UNKNOWN);
    }
}
