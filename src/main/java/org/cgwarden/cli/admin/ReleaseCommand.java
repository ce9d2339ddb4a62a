package org.cgwarden.cli.admin;

import jakarta.inject.Inject;
import java.util.List;
import java.util.stream.Collectors;
import org.cgwarden.cli.common.Access;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.JobArgument;
import org.cgwarden.cli.common.JsonOption;
import org.cgwarden.linux.network.Accounts;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import org.cgwarden.record.history.History;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.supervisor.Jobs;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "release",
        description = "Remove a job's limits and CPU binding, and leave it running.",
        customSynopsis = "cgwarden release ID | --all")
public final class ReleaseCommand implements Action {
    private final Jobs jobs;
    private final History history;
    private final Accounts accounts;

    @Mixin
    private JobArgument job;

    @Option(names = "--all", description = "Release every job on this node.")
    private boolean all;

    @Mixin
    private JsonOption json;

    @Inject
    ReleaseCommand(Jobs jobs, History history, Accounts accounts) {
        this.jobs = jobs;
        this.history = history;
        this.accounts = accounts;
    }

    @Override
    public int run(Caller caller) {
        Access.requireTrusted(caller, "release jobs");
        if (all == job.isGiven()) {
            throw Refusal.ofRequest("release takes one job's id or --all: give one of them");
        }
        Verdict verdict = Verdict.by(Reason.RELEASED, accounts.nameOf(caller.uid()));
        List<JobRecord> released = all ? jobs.stopAll(verdict) : List.of(job.stop(caller, jobs, history, verdict));
        if (all && json.isSet()) {
            caller.out()
                    .println(released.stream().map(RecordJson::toJson).collect(Collectors.joining(",\n", "[", "]")));
        } else if (released.isEmpty()) {
            caller.out().println("no job is running");
        } else {
            released.forEach(each -> json.print(caller, each, () -> JobArgument.outcome(each, Reason.RELEASED)));
        }
        return Status.OK;
    }
}
