package org.cgwarden.cli.admin;

import java.nio.file.Path;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.record.database.DatabaseAdmin;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that put another account in place of the nodes' own. */
final class DatabaseAccount {
    @Option(
            names = "--database-user",
            paramLabel = "NAME",
            description = "Log in to the database as this account, not as history.database.user.")
    private @Nullable String user;

    @Option(names = "--password-file", paramLabel = "FILE", description = "The file with that account's password.")
    private @Nullable String passwordFile;

    boolean isGiven() {
        return user != null || passwordFile != null;
    }

    DatabaseAdmin admin(Settings settings) {
        Settings.Database configured = settings.history().database();
        if (configured == null) {
            throw Refusal.ofRequest("no database is configured: set history.database.url");
        }
        Path usual = user == null ? configured.passwordFile() : null;
        return new DatabaseAdmin(new Settings.Database(
                configured.url(),
                user == null ? configured.user() : user,
                passwordFile == null ? usual : absolute("--password-file", passwordFile)));
    }

    /** Java does not run in the caller's directory. */
    static Path absolute(String option, String path) {
        if (!path.startsWith("/")) {
            throw Refusal.ofRequest(option + ": " + Text.quote(path) + " is not an absolute path: begin it with /");
        }
        return Path.of(path);
    }
}
