package org.cgwarden.cli.admin;

import jakarta.inject.Inject;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.Accounts;
import org.cgwarden.model.Text;
import org.cgwarden.policy.Rule;

/** Finds why a valid configuration may not do on this node what its admin expects. */
final class NodeWarnings {
    private static final Path DISABLED = Path.of("/etc/cgwarden/disabled");

    private final Accounts accounts;
    private final AgentsSettings inForce;

    @Inject
    NodeWarnings(Accounts accounts, AgentsSettings inForce) {
        this.inForce = inForce;
        this.accounts = accounts;
    }

    List<String> about(Settings settings) {
        List<String> found = new ArrayList<>();
        for (Rule rule : settings.policy().rules()) {
            String where = rule.place() + ": " + rule.title();
            unknown(where, "user", rule.match().users(), accounts::hasUser).forEach(found::add);
            unknown(where, "group", rule.match().groups(), accounts::hasGroup).forEach(found::add);
        }
        unknown("access.trusted", "user", settings.access().trusted(), accounts::hasUser)
                .forEach(found::add);
        Path archive = settings.history().archiveDir();
        if (archive != null && !Files.isDirectory(archive)) {
            found.add("history.archive-dir: there is no directory " + archive + ": make it, or mount it");
        }
        if (inForce.find().filter(used -> !used.equals(settings)).isPresent()) {
            found.add("the running agent has an older configuration: run cgwarden reload");
        }
        if (Files.exists(DISABLED)) {
            found.add(DISABLED + " exists, so the schedulers' hooks do nothing: remove it to use cgwarden");
        }
        return found;
    }

    private static Stream<String> unknown(String where, String kind, Set<String> names, Predicate<String> exists) {
        return names.stream()
                .sorted()
                .filter(exists.negate())
                .map(name -> where + " names the " + kind + " " + Text.quote(name)
                        + ", which this node does not know: check its spelling");
    }
}
