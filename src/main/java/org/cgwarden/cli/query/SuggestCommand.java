package org.cgwarden.cli.query;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.cgwarden.cli.common.Access;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.Audience;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.network.Accounts;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.Labels;
import org.cgwarden.protocol.Caller;
import org.cgwarden.record.Attribute;
import org.cgwarden.record.Records;
import org.cgwarden.record.Selection;
import org.cgwarden.record.history.History;
import org.cgwarden.report.Suggestion;
import org.cgwarden.supervisor.LiveJobs;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "suggest",
        description = "Print options for your next job, based on your earlier jobs of the same name.",
        footer = {"", "Try: sbatch -J align $(cgwarden suggest --name align) job.sh"})
public final class SuggestCommand implements Action {
    private final Provider<Settings> settings;
    private final History history;
    private final LiveJobs live;
    private final Accounts accounts;

    @Option(names = "--name", paramLabel = "NAME", required = true, description = "The jobs' name.")
    private String name = "";

    @Option(
            names = {"-u", "--user"},
            paramLabel = "NAME",
            description = "Go by this user's runs. Only root and trusted accounts may name another user.")
    private @Nullable String user;

    @Option(names = "--since", paramLabel = "WHEN", description = "Only runs that ended then or later, such as 30d.")
    private @Nullable String since;

    @Option(names = "--local", description = "Only this node's history, without the archive or the database.")
    private boolean local;

    @Inject
    SuggestCommand(LiveJobs live, Provider<Settings> settings, History history, Accounts accounts) {
        this.accounts = accounts;
        this.live = live;
        this.settings = settings;
        this.history = history;
    }

    @Override
    public int run(Caller caller) {
        Audience audience = new Audience(caller);
        Selection wanted = selection();
        if (user != null && !caller.isTrusted() && !user.equals(accounts.nameOf(caller.uid()))) {
            Access.requireTrusted(caller, "ask about another user's runs");
        }
        Uid owner = user == null ? caller.uid() : audience.onlyOwner();
        Path archiveDir = local ? null : settings.get().history().archiveDir();
        Settings.Database database = local ? null : settings.get().history().database();
        Suggestion suggestion = new Suggestion();
        try (Records records = new Records(live.unrecorded(), history, archiveDir, database, owner)) {
            records.forEachJob(wanted, job -> {
                // A selection reads * and ? as wildcards, but runs of another name are no evidence.
                if (Objects.equals(
                        Labels.cut(name), job.record().facts().labels().name())) {
                    suggestion.add(job);
                }
            });
            records.warnings().forEach(audience::warn);
            if (records.query().failure().isPresent()) {
                audience.warn("no suggestion: the missing runs may have needed more");
                return 0;
            }
        }
        String options = suggestion.options();
        if (!options.isEmpty()) {
            caller.out().println(options);
        }
        suggestion.notes(name).forEach(audience::warn);
        return 0;
    }

    private Selection selection() {
        String kept = Labels.cut(name);
        if (kept == null) {
            throw Refusal.ofRequest("--name is empty: give the name that the jobs were submitted with");
        }
        return new Selection(
                user == null ? Map.of(Attribute.NAME, kept) : Map.of(Attribute.NAME, kept, Attribute.USER, user),
                null,
                Set.of(),
                false,
                Set.of(),
                false,
                since == null ? null : HistoryFilter.moment(since, Instant.now()),
                null);
    }
}
