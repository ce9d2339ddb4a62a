package org.cgwarden.cli.admin;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import org.cgwarden.cli.common.Action;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import org.cgwarden.record.database.ArchiveImport;
import org.cgwarden.record.database.DatabaseAdmin;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "database",
        description = "Create the database's tables, or load an archive into the database.",
        footer = "%nYou can repeat either command, also while agents run. See man cgwarden-database.")
public final class DatabaseCommand implements Action {
    private final Provider<Settings> settings;

    @Parameters(
            paramLabel = "init|import",
            completionCandidates = Deeds.class,
            description = "init creates or updates the tables; import loads an archive.")
    private String deed;

    @Option(
            names = "--grant",
            paramLabel = "NAME",
            description = "For init: give this account the rights that nodes need.")
    private @Nullable String grantee;

    @Option(
            names = "--from",
            paramLabel = "DIR",
            description = "For import: the archive (default: history.archive-dir).")
    private @Nullable String from;

    @Mixin
    private final DatabaseAccount account = new DatabaseAccount();

    static final class Deeds implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return List.of("init", "import").iterator();
        }
    }

    @Inject
    DatabaseCommand(Provider<Settings> settings) {
        this.settings = settings;
    }

    @Override
    public int run(Caller caller) {
        if (!deed.equals("init") && !deed.equals("import")) {
            throw Refusal.ofRequest("unknown command database " + Text.quote(deed) + ": use init or import");
        }
        if (deed.equals("init") ? from != null : grantee != null) {
            throw Refusal.ofRequest("--grant is for database init, and --from for database import");
        }
        if (!caller.uid().isRoot()) {
            throw Refusal.ofRequest("only root may use the database's account: use sudo");
        }
        DatabaseAdmin admin = account.admin(settings.get());
        return deed.equals("init") ? init(admin, caller) : importArchive(admin, caller);
    }

    private int init(DatabaseAdmin admin, Caller caller) {
        boolean made = admin.init(grantee == null ? List.of() : List.of(grantee));
        caller.out().println((made ? "Made the schema in " : "The schema is up to date in ") + admin.name());
        if (grantee != null) {
            caller.out().println(Text.printable(grantee) + " may now read and add records");
        }
        return Status.OK;
    }

    private int importArchive(DatabaseAdmin admin, Caller caller) {
        Path archive = from == null ? settings.get().history().archiveDir() : DatabaseAccount.absolute("--from", from);
        if (archive == null) {
            throw Refusal.ofRequest("no archive is configured: name one with --from DIR");
        }
        ProgressLine progress = new ProgressLine(caller, "importing");
        ArchiveImport counts;
        try (progress) {
            counts = admin.importArchive(archive, progress, progress::fault);
        }
        long known = counts.known();
        caller.out()
                .println("Imported " + Text.count(counts.added(), "record") + " from " + archive + " into "
                        + admin.name()
                        + (known == 0 ? "" : "; " + known + " more were there already, or have been pruned"));
        return progress.status();
    }
}
