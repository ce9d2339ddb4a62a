package org.cgwarden.cli.query;

import jakarta.inject.Inject;
import java.io.PrintWriter;
import java.util.List;
import java.util.Optional;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.Audience;
import org.cgwarden.cli.common.JobArgument;
import org.cgwarden.metrics.HealthLines;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.protocol.Caller;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.WholeJob;
import org.cgwarden.report.listing.StatusTable;
import org.cgwarden.supervisor.LiveJobs;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "status",
        description = "Show the running jobs against their limits, and who holds which CPU.",
        footer = {
            "",
            "MEMORY is program and shared memory now; PEAK includes file cache.",
            "Whatever is amiss on the node comes last: see cgwarden-monitoring(7).",
            "An owner sees only their own jobs. NO_COLOR turns colour off."
        })
public final class StatusCommand implements Action {
    private final LiveJobs live;
    private final HealthProbe health;

    @Parameters(arity = "0..1", paramLabel = "ID", description = "Only this job, or this array's tasks.")
    private @Nullable JobId id;

    @Option(names = "--json", description = "Print an array of records, or one record for an ID.")
    private boolean json;

    @Inject
    StatusCommand(LiveJobs live, HealthProbe health) {
        this.live = live;
        this.health = health;
    }

    @Override
    public int run(Caller caller) {
        Audience audience = new Audience(caller);
        if (id != null) {
            showOne(id, audience);
            return 0;
        }
        List<JobRecord> all = live.running();
        List<JobRecord> visible = all.stream().filter(audience::maySee).toList();
        if (json) {
            JsonOutput list = JsonOutput.list(caller.out());
            visible.forEach(job -> list.add(WholeJob.of(List.of(job))));
            list.finish();
            return 0;
        }
        StatusTable table = new StatusTable(caller.out(), audience.wantsColour());
        if (visible.isEmpty()) {
            caller.out().println("No job" + audience.ofTheirs() + " is running.");
        } else {
            table.jobs(visible);
        }
        caller.out().println();
        table.cpuMap(live.usableCpus(), all, audience::maySee);
        table.gpuMap(live.gpus(), all, audience::maySee);
        table.health(HealthLines.of(health.read()));
        return 0;
    }

    private void showOne(JobId wanted, Audience audience) {
        Optional<JobRecord> found = live.find(wanted).filter(audience::maySee);
        List<JobRecord> tasks = found.isPresent() ? List.of() : JobArgument.tasksOf(wanted, live.running(), audience);
        if (!tasks.isEmpty() && !json) {
            new StatusTable(audience.caller().out(), audience.wantsColour()).jobs(tasks);
            return;
        }
        JobArgument.refuseArray(wanted, tasks);
        JobRecord job = found.orElseThrow(() -> Refusal.ofRequest("no job " + wanted + audience.ofTheirs()
                + " is running here: if it has ended, use cgwarden report " + wanted));
        PrintWriter out = audience.caller().out();
        if (json) {
            out.println(RecordJson.toJson(job));
        } else {
            StatusTable table = new StatusTable(out, audience.wantsColour());
            table.jobs(List.of(job));
            table.gpuMap(live.gpus().stream().filter(job.usage().gpus()::holds).toList(), List.of(job), any -> true);
        }
    }
}
