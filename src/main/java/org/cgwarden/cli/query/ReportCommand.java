package org.cgwarden.cli.query;

import com.google.common.collect.ImmutableMap;
import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.Audience;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import org.cgwarden.record.Records;
import org.cgwarden.record.Selection;
import org.cgwarden.record.history.History;
import org.cgwarden.report.WholeJob;
import org.cgwarden.supervisor.LiveJobs;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "report",
        description = "Show what a job used of what it asked for, why it ended, and what to ask for next time.",
        footer = {
            "",
            "With an archive or a database, report shows all nodes of a job, and works on a login node.",
            "cgwarden-jobs(7) explains the report."
        })
public final class ReportCommand implements Action {
    private final LiveJobs live;
    private final Provider<Settings> settings;
    private final History history;

    @Parameters(
            paramLabel = "ID",
            split = ",",
            hideParamSyntax = true,
            description = "One or more jobs or arrays, running or ended (default: your last job).")
    private @Nullable List<JobId> ids;

    @Option(
            names = {"-j", "--job"},
            paramLabel = "ID",
            split = ",",
            description = "Another way to give ids, as with sacct.")
    private @Nullable List<JobId> moreIds;

    @Option(names = "--json", description = "Print the record as JSON, or an array for several ids.")
    private boolean json;

    @Option(names = "--brief", description = "Print only why the job was killed, or a short summary.")
    private boolean brief;

    @Option(names = "--html", description = "Print a web page with charts, which needs no other file.")
    private boolean html;

    @Inject
    ReportCommand(LiveJobs live, Provider<Settings> settings, History history) {
        this.live = live;
        this.settings = settings;
        this.history = history;
    }

    @Override
    public int run(Caller caller) {
        HistoryCommand.requireOneFormat(ImmutableMap.of("--html", html, "--json", json, "--brief", brief));
        List<JobId> wanted = Stream.of(ids, moreIds)
                .filter(Objects::nonNull)
                .flatMap(List::stream)
                .toList();
        if (html && wanted.size() > 1) {
            throw Refusal.ofRequest("a page shows one job or one array: give --html one id");
        }
        Audience audience = new Audience(caller);
        ReportOutput output = new ReportOutput(audience, json, brief, html, wanted.size() > 1);
        int status = Status.OK;
        if (wanted.isEmpty()) {
            report(lastJob(audience), caller.uid(), output);
        } else if (wanted.size() == 1) {
            report(wanted.get(0), audience.onlyOwner(), output);
        } else {
            for (JobId id : new LinkedHashSet<>(wanted)) {
                try {
                    report(id, audience.onlyOwner(), output);
                } catch (Refusal missing) {
                    audience.warn(String.valueOf(missing.getMessage()));
                    status = Status.REFUSED;
                }
            }
        }
        output.finish();
        return status;
    }

    /** The caller's job that ended last, unless a newer job still runs. For an array's task, it gives the array. */
    private JobId lastJob(Audience audience) {
        Uid owner = audience.caller().uid();
        try (Records records = open(owner)) {
            List<JobFacts> jobs = new ArrayList<>();
            records.forEachRunning(
                    live.running(), any -> true, job -> job.record().ifPresent(record -> jobs.add(record.facts())));
            records.forEachLastJob(
                    Selection.of(null), 1, job -> jobs.add(job.record().facts()));
            JobFacts last = jobs.stream()
                    .max(Comparator.comparing(JobFacts::started))
                    .orElseThrow(() -> emptyAnswer(audience).ofLastJob(records.query()));
            return last.origin() == null || brief
                    ? last.id()
                    : last.id().array().orElse(last.id());
        }
    }

    /** With no owner, the job may be anybody's. */
    private void report(JobId id, @Nullable Uid owner, ReportOutput output) {
        Predicate<JobRecord> visible = job -> owner == null || job.facts().uid().equals(owner);
        Optional<JobRecord> held = live.find(id).filter(visible);
        if (held.filter(job -> settlesIt(id, job)).isPresent()) {
            output.job(WholeJob.of(List.of(held.get())), null);
            return;
        }
        try (Records records = open(owner)) {
            if (!search(id, visible, held, records, output) && !searchForStep(id, visible, records, output)) {
                throw emptyAnswer(output.audience()).ofJob(id, records.query());
            }
        }
    }

    private boolean searchForStep(JobId step, Predicate<JobRecord> visible, Records records, ReportOutput output) {
        JobId id = step.ofStep().orElse(null);
        // To Grid Engine, 6.1 is a task and no step.
        Predicate<JobRecord> slurms = visible.and(job -> job.facts().isFrom(Scheduler.SLURM));
        if (id == null || !search(id, slurms, live.find(id).filter(slurms), records, output)) {
            return false;
        }
        output.audience().warn(step + " is a step of job " + id + ": the figures are for the whole job");
        return true;
    }

    private boolean search(
            JobId id, Predicate<JobRecord> eligible, Optional<JobRecord> held, Records records, ReportOutput output) {
        Predicate<JobRecord> enough = eligible.and(job -> settlesIt(id, job));
        Optional<JobRecord> here =
                held.filter(enough).or(() -> brief || isAlone() ? records.latestHere(id, enough) : Optional.empty());
        if (here.isPresent()) {
            output.job(WholeJob.of(List.of(here.get())), null);
            return true;
        }
        JobSearch search = new JobSearch(id, eligible, held, live, records);
        boolean found =
                search.array().map(tasks -> output.array(id, tasks)).orElseGet(() -> search.visitJob(output::job));
        if (found) {
            records.warnings().forEach(output.audience()::warn);
        }
        return found;
    }

    /**
     * Whether this node's record is the whole answer. With --brief it is: an epilog asks about its own node's part of
     * the job, perhaps by the scheduler's id, and cannot wait for a shared store.
     */
    private boolean settlesIt(JobId id, JobRecord job) {
        return brief ? job.facts().isCalled(id) : isAlone() && job.facts().id().equals(id);
    }

    private boolean isAlone() {
        Settings.History stores = settings.get().history();
        return stores.archiveDir() == null && stores.database() == null;
    }

    private Records open(@Nullable Uid owner) {
        Settings.History stores = settings.get().history();
        return new Records(live.unrecorded(), history, stores.archiveDir(), stores.database(), owner);
    }

    private EmptyAnswer emptyAnswer(Audience audience) {
        Settings.History stores = settings.get().history();
        return new EmptyAnswer(audience, stores.archiveDir(), stores.database());
    }
}
