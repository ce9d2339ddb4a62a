package org.cgwarden.record.database;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.Resources;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.Warning;
import org.cgwarden.record.Progress;
import org.cgwarden.record.archive.ArchivePruner;
import org.cgwarden.record.json.StoredTexts;

/** An admin's operations on the database. Each can be interrupted and repeated, and fails with a {@link Refusal}. */
public final class DatabaseAdmin {
    /** A prune commits after this many rows, so that an interrupted prune keeps what it has done. */
    private static final int ROWS_A_DELETE = 5000;

    private static final String DENIED = "42501";

    private final Settings.Database settings;

    public DatabaseAdmin(Settings.Database settings) {
        this.settings = settings;
    }

    /** Such as "the database jdbc:postgresql://db/jobs". */
    public String name() {
        return Database.name(settings);
    }

    /**
     * Why an agent in that role could not use the database. This check changes nothing, and has an owner's short
     * timeouts.
     */
    public Optional<String> objection(Settings.Agent.Role role) {
        try (Database database = Database.open(settings, Database.Patience.OWNER)) {
            String needed = role == Settings.Agent.Role.LOGIN
                    ? "'jobs SELECT', 'running SELECT'"
                    : "'jobs SELECT', 'running SELECT', 'jobs INSERT', 'running INSERT', 'running UPDATE'";
            long lacking = database.number("SELECT count(*) FROM unnest(ARRAY[" + needed + "]) AS need WHERE NOT"
                    + " has_table_privilege('cgwarden.' || split_part(need, ' ', 1), split_part(need, ' ', 2))");
            if (lacking > 0) {
                throw new SQLException("this account lacks a right that nodes need", DENIED);
            }
            return Optional.empty();
        } catch (SQLException e) {
            String remedy = DENIED.equals(e.getSQLState()) ? ": run cgwarden database init --grant" : "";
            return Optional.of("cannot use " + name() + " (" + Database.cause(e) + ")" + remedy);
        }
    }

    /** Makes the schema, and gives those accounts what nodes need. Returns false if the schema was there. */
    public boolean init(List<String> nodesAccounts) {
        try (Database database = Database.connect(settings, Database.Patience.ADMIN)) {
            if (database.number("SELECT (getdatabaseencoding() = 'UTF8')::int") == 0) {
                throw new SQLException("it cannot hold every name: make one with createdb -E UTF8 -T template0");
            }
            database.script("SELECT pg_advisory_xact_lock(hashtext('cgwarden'))");
            int found = database.version();
            if (found == 0) {
                database.script(Resources.toString(Resources.getResource(DatabaseAdmin.class, "schema-1.sql"), UTF_8));
            } else {
                database.requireVersion(found);
                allowUnknown(database, "wall_seconds", "record->>'wall_seconds' IS NULL");
                allowUnknown(
                        database,
                        "suspended_seconds",
                        "record->>'suspended' IS NOT NULL AND record->>'suspended_seconds' IS NULL");
                allowUnknown(database, "gpu_count", hasWarning(Warning.Kind.GPUS_UNKNOWN));
            }
            for (String account : nodesAccounts) {
                String to = " TO \"" + account.replace("\"", "\"\"") + "\";";
                database.script("GRANT USAGE ON SCHEMA cgwarden" + to + "GRANT SELECT ON cgwarden.meta" + to
                        + "GRANT SELECT, INSERT ON cgwarden.jobs" + to
                        + "GRANT SELECT, INSERT, UPDATE ON cgwarden.running" + to);
            }
            database.commit();
            return found == 0;
        } catch (SQLException e) {
            throw failed("set up", e);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String hasWarning(Warning.Kind kind) {
        return StoredTexts.beginningsOf(kind).stream()
                .map(words -> "strpos(record->>'warnings', '" + words.replace("'", "''") + "') > 0")
                .collect(Collectors.joining(" OR ", "(", ")"));
    }

    /**
     * Lets a column take NULL, and corrects the rows in which zero stood for unknown. Release 0.2.0 made the column NOT
     * NULL. The schema's version stays 1, because nodes of that release can go on writing.
     */
    private static void allowUnknown(Database database, String column, String isUnknown) throws SQLException {
        if (database.number("SELECT 1 " + DatabaseRows.whereNotNull(column)) == 1) {
            database.script("ALTER TABLE cgwarden.jobs ALTER " + column + " DROP NOT NULL");
            database.script("UPDATE cgwarden.jobs SET " + column + " = NULL WHERE " + column + " = 0 AND " + isUnknown);
        }
    }

    /** {@code faults} is told of each part of the archive that was left out. */
    public ArchiveImport importArchive(Path archiveDir, Progress progress, Consumer<String> faults) {
        List<Path> nodes = ArchivePruner.nodesOf(archiveDir);
        try (Database database = Database.open(settings, Database.Patience.ADMIN)) {
            ArchiveImport work = new ArchiveImport(database, progress, faults);
            work.run(nodes);
            // Only the table's owner can analyze it. Any other account just gets a warning.
            database.script("ANALYZE cgwarden.jobs");
            database.commit();
            return work;
        } catch (SQLException e) {
            throw failed("import into", e);
        }
    }

    /**
     * Removes the records that ended before that time, or only counts them in a dry run. Returns their number. From
     * then on the database takes no older record, until an admin sets {@code pruned_before} to -infinity.
     */
    public long prune(Instant before, boolean dryRun, Progress progress) {
        try (Database database = Database.open(settings, Database.Patience.ADMIN)) {
            long total = database.number("SELECT count(*) FROM cgwarden.jobs WHERE ended < ?", before);
            if (dryRun) {
                return total;
            }
            database.update("UPDATE cgwarden.meta SET pruned_before = greatest(pruned_before, ?)", before);
            // The lock waits for the agents' batches that began before pruned_before changed.
            database.script("LOCK TABLE cgwarden.jobs IN SHARE MODE");
            database.commit();
            // Remove the jobs whose nodes fell silent before that time. A node sends a job again if it still runs.
            database.update("DELETE FROM cgwarden.running WHERE as_of < ?", before);
            long removed = 0;
            long batch;
            do {
                batch = database.update(
                        "DELETE FROM cgwarden.jobs WHERE ctid = ANY (ARRAY(SELECT ctid FROM cgwarden.jobs"
                                + " WHERE ended < ? ORDER BY ended LIMIT " + ROWS_A_DELETE + "))",
                        before);
                database.commit();
                removed += batch;
                progress.reached((double) removed / Math.max(1, Math.max(removed, total)), removed);
            } while (batch > 0);
            return removed;
        } catch (SQLException e) {
            throw failed("prune", e);
        }
    }

    private Refusal failed(String deed, SQLException failure) {
        String remedy = DENIED.equals(failure.getSQLState()) ? ": name its owner with --database-user" : "";
        return Refusal.ofNode("cannot " + deed + " " + name() + " (" + Database.cause(failure) + ")" + remedy, failure);
    }
}
