package org.cgwarden.cli.query;

import com.google.common.base.Splitter;
import com.google.common.base.Suppliers;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.Audience;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.protocol.Caller;
import org.cgwarden.record.NodeJoiner;
import org.cgwarden.record.Records;
import org.cgwarden.record.Selection;
import org.cgwarden.record.history.History;
import org.cgwarden.report.WholeJob;
import org.cgwarden.report.layout.Table;
import org.cgwarden.report.listing.Grouping;
import org.cgwarden.report.listing.JobList;
import org.cgwarden.report.listing.SummaryData;
import org.cgwarden.report.listing.SummaryTable;
import org.cgwarden.report.listing.WasteSummary;
import org.cgwarden.report.page.SummaryPage;
import org.cgwarden.supervisor.LiveJobs;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "history",
        description = "List ended jobs, oldest first, or rank users by what they wasted.",
        footer = {
            "",
            "WHEN is 2026-03-01, \"2026-03-01 14:00\", today, yesterday, or a time ago: 2h, 7d.",
            "An owner sees only their own jobs."
        })
public final class HistoryCommand implements Action {
    /** A table holds its first rows in memory, to measure its columns. */
    private static final int BYTES_PER_ROW = 1500;

    private final Provider<Settings> settings;
    private final History history;
    private final LiveJobs live;

    @Mixin
    private final HistoryFilter filter = new HistoryFilter();

    @Option(names = "--last", paramLabel = "N", description = "Only the last N jobs that pass the filters.")
    private @Nullable Integer last;

    @Option(names = "--local", description = "Only this node's history, without the archive or the database.")
    private boolean local;

    @Option(names = "--summary", description = "Rank users by wasted core-hours and memory.")
    private boolean summary;

    @Option(
            names = "--by",
            completionCandidates = Candidates.Groupings.class,
            paramLabel = "KEYS",
            description =
                    "Sum up by user (default), account, queue, qos, name, node, month or day, or by several: account,month.")
    private @Nullable String by;

    @Option(names = "--running", description = "Add what running jobs have used so far to the summary.")
    private boolean running;

    @Option(names = "--json", description = "Print an array of records.")
    private boolean json;

    @Option(names = "--csv", description = "Print comma-separated values.")
    private boolean csv;

    @Option(names = "--html", description = "Print the summary as a web page with charts.")
    private boolean html;

    @Inject
    HistoryCommand(LiveJobs live, Provider<Settings> settings, History history) {
        this.live = live;
        this.settings = settings;
        this.history = history;
    }

    @Override
    public int run(Caller caller) {
        checkOptions();
        Audience audience = new Audience(caller);
        Selection wanted = filter.selection(Instant.now());
        Path archiveDir = local ? null : settings.get().history().archiveDir();
        Settings.Database database = local ? null : settings.get().history().database();
        if (running && archiveDir != null && database == null) {
            audience.warn(
                    "the archive holds no running jobs, so only this node's are counted: the others need a database");
        }
        List<JobRecord> runningHere = running ? live.running() : null;
        try (Records records = new Records(live.unrecorded(), history, archiveDir, database, audience.onlyOwner())) {
            boolean found =
                    summary ? summarise(records, wanted, runningHere, audience) : list(records, wanted, audience);
            if (!found && records.warnings().isEmpty()) {
                audience.warn(new EmptyAnswer(audience, archiveDir, database).ofHistory(filter.given(), running)
                        + filter.hint());
            }
            records.warnings().forEach(audience::warn);
        }
        return 0;
    }

    /** Takes each option that chooses a format, with whether it was given. */
    static void requireOneFormat(Map<String, Boolean> options) {
        List<String> given =
                List.copyOf(Maps.filterValues(options, Boolean::booleanValue).keySet());
        if (given.size() > 1) {
            throw Refusal.ofRequest(
                    given.get(0) + " and " + given.get(1) + " both choose the format: give one of them");
        }
    }

    private void checkOptions() {
        requireOneFormat(ImmutableMap.of("--html", html, "--json", json, "--csv", csv));
        if (html && !summary) {
            throw Refusal.ofRequest(
                    "--html draws a summary: add --summary, or draw one job with cgwarden report ID --html");
        }

        if (by != null && !summary) {
            throw Refusal.ofRequest("--by groups a summary: add --summary");
        }
        if (running && !summary) {
            throw Refusal.ofRequest("--running adds to a summary: add --summary, or list them with cgwarden status");
        }
        if (last != null && summary) {
            throw Refusal.ofRequest("--last shortens a list: to sum up recent jobs, use --since");
        }
        if (last != null && (last < 1 || last > NodeJoiner.CAPACITY)) {
            throw Refusal.ofRequest("--last " + last + " is out of range: give 1 to " + NodeJoiner.CAPACITY);
        }
    }

    /** Returns whether any job was chosen. */
    private boolean summarise(
            Records records, Selection wanted, @Nullable List<JobRecord> runningHere, Audience audience) {
        WasteSummary waste = new WasteSummary(keys(), records.query()::reserve);
        records.sumUp(wanted, runningHere, waste);
        PrintWriter out = audience.caller().out();
        if (json) {
            JsonOutput output = new JsonOutput(out);
            output.write(new SummaryData(waste)::write);
            output.finish();
        } else if (csv) {
            new SummaryData(waste).printCsv(out);
        } else if (html) {
            WasteSummary byDay = new WasteSummary(List.of(Grouping.DAY), records.query()::reserve);
            records.sumUp(wanted, runningHere, byDay);
            List<String> warnings = Stream.concat(records.warnings().stream(), waste.warnings().stream())
                    .toList();
            SummaryPage.write(waste, byDay, scope(audience), warnings, out);
        } else {
            SummaryTable.print(waste, out, audience.wantsColour(), audience.width());
        }
        waste.warnings().forEach(audience::warn);
        return !waste.isEmpty();
    }

    /** Says which jobs a page counts, since the page's reader has not seen the command. */
    private List<String> scope(Audience audience) {
        Settings.History stores = settings.get().history();
        boolean alone = local || (stores.archiveDir() == null && stores.database() == null);
        String runners = alone || stores.database() != null
                ? "Ended and running jobs"
                : "Ended jobs, and those that run on one node";
        return Stream.of(
                        running ? runners : "Ended jobs",
                        alone ? "from one node's history" : "",
                        audience.onlyOwner() == null ? "" : "of one owner",
                        filter.given())
                .filter(part -> !part.isEmpty())
                .toList();
    }

    private List<Grouping> keys() {
        return Splitter.on(',')
                .splitToStream(Objects.requireNonNullElse(by, Grouping.USER.word()))
                .map(word -> word.equals("partition") ? Grouping.QUEUE : Keyword.parse(Grouping.class, word))
                .distinct()
                .toList();
    }

    /** Returns whether any job was chosen. */
    private boolean list(Records records, Selection wanted, Audience audience) {
        // Begin the list at the first job, so that a refused query prints no headings.
        Supplier<JobList> list = Suppliers.memoize(() -> beginList(audience));
        AtomicLong rows = new AtomicLong();
        Consumer<WholeJob> add = job -> {
            boolean held = rows.incrementAndGet() <= Table.ROWS_MEASURED && !json && !csv;
            records.query().reserve(held ? BYTES_PER_ROW : 0);
            list.get().add(job);
        };
        boolean whole = true;
        if (last == null) {
            whole = records.forEachJob(wanted, add);
        } else {
            records.forEachLastJob(wanted, last, add);
        }
        list.get().finish();
        if (!whole) {
            audience.warn("only the newest " + NodeJoiner.CAPACITY
                    + " records are listed: choose fewer with --since and --until");
        }
        return rows.get() > 0;
    }

    private JobList beginList(Audience audience) {
        PrintWriter out = audience.caller().out();
        if (json) {
            return JsonOutput.list(out);
        }
        return csv ? JobList.csv(out) : JobList.table(out, audience.wantsColour(), audience.width(), filter.exceeded());
    }
}
