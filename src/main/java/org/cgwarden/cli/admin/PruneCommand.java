package org.cgwarden.cli.admin;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.format.DateTimeParseException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.cli.common.Action;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.protocol.Caller;
import org.cgwarden.record.archive.ArchivePruner;
import org.cgwarden.record.database.DatabaseAdmin;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "prune",
        description = "Remove old records from the archive or the database, for good.",
        footer =
                "%nIf both stores are configured, add --archive or --database. The nodes' own histories are not pruned.")
public final class PruneCommand implements Action {
    private static final Pattern DAYS = Pattern.compile("([0-9]{1,5})d");
    private static final Pattern DATE = Pattern.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}");

    private final Provider<Settings> settings;

    @Option(
            names = "--before",
            paramLabel = "DATE",
            required = true,
            description = "Remove jobs that ended before this day: 2026-03-01, or 365d for 365 days ago.")
    private String before;

    @Option(names = "--dry-run", description = "Count the records, and remove nothing.")
    private boolean dryRun;

    @Option(names = "--archive", description = "Prune history.archive-dir.")
    private boolean archive;

    @Option(names = "--database", description = "Prune history.database.")
    private boolean database;

    @Mixin
    private final DatabaseAccount account = new DatabaseAccount();

    @Inject
    PruneCommand(Provider<Settings> settings) {
        this.settings = settings;
    }

    @Override
    public int run(Caller caller) {
        LocalDate day = day();
        if (!caller.uid().isRoot()) {
            throw Refusal.ofRequest("only root may remove records: use sudo");
        }
        Instant moment = day.atStartOfDay(ZoneId.systemDefault()).toInstant();
        Path archiveDir = chosenArchive(settings.get().history());
        ProgressLine progress = new ProgressLine(caller, dryRun ? "counting" : "pruning");
        String store;
        long records;
        try (progress) {
            if (archiveDir == null) {
                DatabaseAdmin admin = account.admin(settings.get());
                store = admin.name();
                records = admin.prune(moment, dryRun, progress);
            } else {
                store = "the archive " + archiveDir;
                records = ArchivePruner.prune(archiveDir, moment, dryRun, progress, progress::fault);
            }
        }
        caller.out()
                .println((dryRun ? "Would remove " : "Removed ") + Text.count(records, "record") + " that ended before "
                        + day + " from " + store);
        return progress.status();
    }

    /** The archive to prune, or null if the database is to be pruned. */
    private @Nullable Path chosenArchive(Settings.History stores) {
        if (archive && database) {
            throw Refusal.ofRequest("--archive and --database each choose the store: give one of them");
        }
        if (!archive && !database && (stores.archiveDir() == null) == (stores.database() == null)) {
            throw Refusal.ofRequest(
                    stores.database() == null
                            ? "neither history.archive-dir nor history.database is set: there is nothing to prune"
                            : "both an archive and a database are configured: add --archive or --database");
        }
        if (database || (!archive && stores.archiveDir() == null)) {
            return null;
        }
        if (stores.archiveDir() == null) {
            throw Refusal.ofRequest("no archive is configured: set history.archive-dir");
        }
        if (account.isGiven()) {
            throw Refusal.ofRequest("--database-user and --password-file are for the database, not the archive");
        }
        return stores.archiveDir();
    }

    /** Takes only whole days, because a user could mean months by 12m. */
    private LocalDate day() {
        LocalDate today = LocalDate.now(ZoneId.systemDefault());
        Matcher days = DAYS.matcher(before);
        LocalDate day;
        try {
            day = days.matches()
                    ? today.minusDays(Integer.parseInt(days.group(1)))
                    : LocalDate.parse(DATE.matcher(before).matches() ? before : "");
        } catch (DateTimeParseException e) {
            throw Refusal.ofRequest(
                    "--before: " + Text.quote(before) + " is not a day: write it like 2026-03-01, or 365d");
        }
        if (day.isAfter(today)) {
            throw Refusal.ofRequest("--before: " + day + " is in the future, and no record would be kept until then");
        }
        return day;
    }
}
