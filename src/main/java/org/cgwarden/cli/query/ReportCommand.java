package org.cgwarden.cli.query;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.Audience;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.protocol.Caller;
import org.cgwarden.record.NodeJoiner;
import org.cgwarden.record.Query;
import org.cgwarden.record.Records;
import org.cgwarden.record.StoredRecord;
import org.cgwarden.record.history.History;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.ArrayReport;
import org.cgwarden.report.OwnerText;
import org.cgwarden.report.Totals;
import org.cgwarden.report.WholeJob;
import org.cgwarden.report.layout.Lines;
import org.cgwarden.supervisor.LiveJobs;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "report",
        description = "Show what a job used of what it asked for, why it ended, and what to ask for next time.",
        footer = {"", "With an archive or a database, it joins a job's nodes, and works on a login node too."})
public final class ReportCommand implements Action {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT);

    private final LiveJobs live;
    private final Provider<Settings> settings;
    private final History history;

    @Parameters(paramLabel = "ID", description = "A job, running or ended, or an array, whose tasks are summed up.")
    private JobId id;

    @Option(names = "--json", description = "Print the record as JSON.")
    private boolean json;

    @Option(names = "--brief", description = "Print only why the job was killed, or a short summary.")
    private boolean brief;

    @Inject
    ReportCommand(LiveJobs live, Provider<Settings> settings, History history) {
        this.live = live;
        this.settings = settings;
        this.history = history;
    }

    @Override
    public int run(Caller caller) {
        if (json && brief) {
            throw Refusal.ofRequest("--json and --brief both choose the format: give one of them");
        }
        Audience audience = new Audience(caller);
        Settings.History stores = settings.get().history();
        boolean alone = stores.archiveDir() == null && stores.database() == null;
        // A task's epilog asks about its own node's share of the job, perhaps by the scheduler's id, and cannot wait.
        Predicate<JobRecord> settlesIt = job -> brief ? isCalled(job) : alone && hasId(job);
        Optional<JobRecord> held = live.find(id).filter(audience::maySee);
        if (held.filter(settlesIt).isPresent()) {
            print(WholeJob.of(List.of(held.get())), null, audience);
            return 0;
        }
        try (Records records =
                new Records(live.unrecorded(), history, stores.archiveDir(), stores.database(), audience.onlyOwner())) {
            Optional<JobRecord> here = brief || alone ? records.latestHere(id, settlesIt) : Optional.empty();
            if (here.isPresent()) {
                print(WholeJob.of(List.of(here.get())), null, audience);
            } else {
                search(records, held, audience);
                records.warnings().forEach(audience::warn);
            }
        }
        return 0;
    }

    private void search(Records records, Optional<JobRecord> held, Audience audience) {
        NodeJoiner named = new NodeJoiner(records.query());
        NodeJoiner tasks = new NodeJoiner(records.query());
        NodeJoiner aliased = new NodeJoiner(records.query());
        BiConsumer<JobRecord, StoredRecord> sort = (job, stored) -> {
            if (hasId(job)) {
                named.add(job, stored);
            } else if (job.facts().id().array().equals(Optional.of(id))) {
                tasks.add(job, stored);
            } else if (isCalled(job)) {
                aliased.add(job, stored);
            }
        };
        Map<Long, JobRecord> fresh = new HashMap<>();
        if (held.filter(this::hasId).isEmpty()) {
            live.running().stream()
                    .filter(audience::maySee)
                    .forEach(job -> fresh.put(job.facts().key().number(), job));
        }
        held.ifPresent(job -> fresh.put(job.facts().key().number(), job));
        fresh.values().forEach(job -> sort.accept(job, StoredRecord.held(job)));
        records.find(id, stored -> {
            if (!fresh.containsKey(stored.fields().key())) {
                stored.record().ifPresent(job -> sort.accept(job, stored));
            }
        });
        // One task of a Slurm array has the array's id as its own, so the array comes before that.
        boolean found = (named.isEmpty() && !tasks.isEmpty())
                ? printArray(tasks, audience)
                : printLast(named.isEmpty() ? aliased : named, audience);
        if (!found) {
            throw unknown(records, audience);
        }
    }

    private boolean printLast(NodeJoiner records, Audience audience) {
        // Several owners may have had the id, and the last of them is meant.
        AtomicReference<Runnable> last = new AtomicReference<>();
        records.forEachLastAttempt((job, asOf) -> last.set(() -> print(job, asOf, audience)));
        Optional<Runnable> printing = Optional.ofNullable(last.get());
        printing.ifPresent(Runnable::run);
        return printing.isPresent();
    }

    private void print(WholeJob job, @Nullable Instant asOf, Audience audience) {
        PrintWriter out = audience.caller().out();
        if (json) {
            JsonOutput output = new JsonOutput(out);
            output.add(job, asOf);
            output.finish();
        } else {
            out.println(audience.fit(brief ? OwnerText.message(job.decisive()) : job.report()) + ageOfFigures(asOf));
        }
    }

    private boolean printArray(NodeJoiner tasks, Audience audience) {
        ArrayReport report = new ArrayReport(id);
        List<Instant> told = new ArrayList<>();
        tasks.forEachLastAttempt((task, itsTime) -> {
            report.add(task);
            Optional.ofNullable(itsTime).ifPresent(told::add);
        });
        Instant asOf = told.isEmpty() ? null : Collections.min(told);
        if (report.totals().isEmpty()) {
            return false;
        }
        PrintWriter out = audience.caller().out();
        if (json) {
            Totals totals = report.totals().get();
            JsonOutput output = new JsonOutput(out);
            output.write(generator -> {
                generator.writeStartObject();
                RecordJson.writeFields(totals.record(id), totals.efficiency(), generator);
                output.writeAsOf(asOf);
                generator.writeArrayFieldStart("tasks");
                tasks.forEachLastAttempt(output::add);
                generator.writeEndArray();
                generator.writeEndObject();
            });
            output.finish();
        } else {
            out.println(audience.fit(brief ? Lines.first(report.text()) : report.text()) + ageOfFigures(asOf));
        }
        if (tasks.overflowed()) {
            audience.warn("only the newest " + NodeJoiner.CAPACITY + " records of the array are counted");
        }
        return true;
    }

    /** What follows the report of a job that runs on another node. */
    private static String ageOfFigures(@Nullable Instant asOf) {
        if (asOf == null) {
            return "";
        }
        Span age =
                Span.seconds(Math.max(0, Duration.between(asOf, Instant.now()).toSeconds()));
        return "\n\nThe figures are as of " + TIME.format(asOf.atZone(ZoneId.systemDefault())) + ", " + age + " ago.";
    }

    private Refusal unknown(Records records, Audience audience) {
        String unknown = "no job " + id + audience.ofTheirs() + " is known";
        Query query = records.query();
        return query.failure()
                .map(problem -> Refusal.ofNode(unknown + " here, and cgwarden " + problem + ": try again later"))
                .orElseGet(() ->
                        Refusal.ofRequest(unknown + ": " + query.omission().orElseGet(this::remedy)));
    }

    /** Grid Engine writes a task as 6.1, and OpenPBS a job as 6.server. */
    private String remedy() {
        if (id.text().matches("[0-9]+\\.[0-9]+")) {
            return "write an array's task as " + id.text().replace('.', '_');
        }
        return id.text().matches("[0-9]+\\.[A-Za-z].*")
                ? "leave out the server's name, as in " + id.text().replaceFirst("\\..*?(_[0-9]+)?$", "$1")
                : "cgwarden history lists the jobs that have ended";
    }

    private boolean hasId(JobRecord job) {
        return job.facts().id().equals(id);
    }

    private boolean isCalled(JobRecord job) {
        return job.facts().isCalled(id);
    }
}
