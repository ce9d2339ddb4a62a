package org.cgwarden.cli.query;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.io.PrintWriter;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.Audience;
import org.cgwarden.cli.common.JobArgument;
import org.cgwarden.config.Settings;
import org.cgwarden.metrics.HealthLines;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.protocol.Caller;
import org.cgwarden.record.SearchFields;
import org.cgwarden.record.Selection;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.layout.Lines;
import org.cgwarden.report.listing.RunningJob;
import org.cgwarden.report.listing.RunningOrder;
import org.cgwarden.report.listing.RunningTable;
import org.cgwarden.report.listing.StatusTable;
import org.cgwarden.supervisor.LiveJobs;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "status",
        description = "Show running jobs with their use and limits. A login node shows the whole cluster.",
        footer = {
            "",
            "MEMORY is program and shared memory now; PEAK includes file cache.",
            "The filters are those of history, but --since and --until go by a job's start.",
            "Who holds idle GPUs? cgwarden status --cluster --sort gpu-idle",
            "The last lines name any problem of the node: see cgwarden-monitoring(7).",
            "An owner sees only their own jobs. NO_COLOR turns colour off."
        })
public final class StatusCommand implements Action {
    private final LiveJobs live;
    private final HealthProbe health;
    private final Provider<Settings> settings;

    @Parameters(arity = "0..1", paramLabel = "ID", description = "Only this job, or this array's tasks.")
    private @Nullable JobId id;

    @Option(names = "--cluster", description = "List every node's jobs, from the database, as a login node does.")
    private boolean cluster;

    @Option(
            names = "--sort",
            completionCandidates = Candidates.Orders.class,
            paramLabel = "KEY",
            description = "Sort by user, node, cpus, cpu-time, efficiency, memory, wall, idle, gpus or gpu-idle.")
    private @Nullable String sort;

    @Mixin
    private final HistoryFilter filter = new HistoryFilter();

    @Option(names = "--json", description = "Print an array of records, or one record for an ID.")
    private boolean json;

    @Inject
    StatusCommand(LiveJobs live, HealthProbe health, Provider<Settings> settings) {
        this.live = live;
        this.health = health;
        this.settings = settings;
    }

    @Override
    public int run(Caller caller) {
        Audience audience = new Audience(caller);
        Selection wanted = filter.selection(Instant.now());
        RunningOrder order = sort == null ? null : Keyword.parse(RunningOrder.class, sort);
        if (cluster || settings.get().agent().role() == Settings.Agent.Role.LOGIN) {
            showCluster(wanted, order, audience);
        } else if (id != null) {
            showOne(id, wanted, order, audience);
        } else {
            showNode(wanted, order, audience);
        }
        return 0;
    }

    private void showCluster(Selection wanted, @Nullable RunningOrder order, Audience audience) {
        Settings.Database database = settings.get().history().database();
        if (database == null) {
            throw Refusal.ofRequest("only a database has the cluster's running jobs, and history.database.url is not"
                    + " set here: run cgwarden status on the job's node");
        }
        try (ClusterStatus status = new ClusterStatus(database, audience, wanted, order)) {
            if (id == null && json) {
                status.printRecords();
            } else if (id == null && !status.printTable(null)) {
                audience.caller().out().println(noJob(wanted, audience) + " A new job shows here within 20 s.");
            } else if (id != null && !(json ? status.printRecord(id) : status.printTable(id))) {
                throw Refusal.ofRequest("no job " + id + audience.ofTheirs() + filtered(wanted)
                        + " is running: a new job shows here within 20 s; if it has ended, use cgwarden report " + id
                        + EmptyAnswer.aboutStep(id));
            }
        }
    }

    private String noJob(Selection wanted, Audience audience) {
        return "No job" + audience.ofTheirs() + filtered(wanted) + " is running" + filter.hint() + ".";
    }

    private static String filtered(Selection wanted) {
        return wanted.equals(Selection.of(null)) ? "" : " that passes these filters";
    }

    private void showNode(Selection wanted, @Nullable RunningOrder order, Audience audience) {
        PrintWriter out = audience.caller().out();
        List<JobRecord> all = live.running();
        List<JobRecord> chosen = all.stream().filter(chooser(wanted, audience)).toList();
        if (json) {
            JsonOutput list = JsonOutput.list(out);
            Stream<RunningJob> jobs = chosen.stream().map(RunningJob::here);
            (order == null ? jobs : jobs.sorted(Comparator.comparing(order::placeOf)))
                    .forEachOrdered(job -> list.add(job.whole()));
            list.finish();
            return;
        }
        if (chosen.isEmpty()) {
            out.println(noJob(wanted, audience));
        } else {
            printTable(chosen, order, audience);
        }
        out.println();
        StatusTable table = new StatusTable(out, audience.wantsColour());
        table.cpuMap(live.usableCpus(), all, audience::maySee);
        table.gpuMap(live.gpus(), all, audience::maySee);
        table.health(HealthLines.of(health.read()));
    }

    private static Predicate<JobRecord> chooser(Selection wanted, Audience audience) {
        return job -> audience.maySee(job) && wanted.test(SearchFields.of(job));
    }

    private static void printTable(List<JobRecord> jobs, @Nullable RunningOrder order, Audience audience) {
        // The agent holds these jobs anyway, and their rows add little.
        RunningTable table = new RunningTable(false, order, bytes -> {});
        jobs.forEach(job -> table.add(RunningJob.here(job)));
        table.print(
                audience.caller().out(),
                audience.wantsColour(),
                audience.caller().onTerminal() ? audience.width() : Lines.WIDTH);
    }

    private void showOne(JobId name, Selection wanted, @Nullable RunningOrder order, Audience audience) {
        Predicate<JobRecord> chosen = chooser(wanted, audience);
        Optional<JobRecord> found = live.find(name).filter(chosen);
        List<JobRecord> tasks = found.isPresent()
                ? List.of()
                : JobArgument.tasksOf(
                        name, live.running().stream().filter(chosen).toList(), audience);
        if (!tasks.isEmpty() && !json) {
            printTable(tasks, order, audience);
            return;
        }
        JobArgument.refuseArray(name, tasks);
        JobRecord job = found.orElseThrow(() -> Refusal.ofRequest("no job " + name + audience.ofTheirs()
                + filtered(wanted) + " is running here: if it has ended, use cgwarden report " + name
                + EmptyAnswer.aboutStep(name)));
        PrintWriter out = audience.caller().out();
        if (json) {
            out.println(RecordJson.toJson(job));
        } else {
            printTable(List.of(job), order, audience);
            StatusTable table = new StatusTable(out, audience.wantsColour());
            table.gpuMap(live.gpus().stream().filter(job.usage().gpus()::holds).toList(), List.of(job), any -> true);
        }
    }
}
