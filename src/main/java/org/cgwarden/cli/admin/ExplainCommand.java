package org.cgwarden.cli.admin;

import jakarta.inject.Inject;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.LimitOptions;
import org.cgwarden.config.ConfigFile;
import org.cgwarden.config.Settings;
import org.cgwarden.config.SettingsLoader;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.network.Accounts;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Account;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRequest;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.protocol.Caller;
import org.cgwarden.scheduler.slurm.SlurmHold;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Shows an admin what a job would get. It reads the file, not the agent, so an edit can be tried before a reload. */
@Command(
        name = "explain",
        description = "Show which limits a job would get, and from where.",
        footer =
                "%nexplain reads the configuration file, so you can try an edit before you run reload.%nIt does not check whether the job fits this node.")
public final class ExplainCommand implements Action {
    private final ConfigFile configFile;
    private final Accounts accounts;
    private final Supplier<SlurmHold> slurm;

    @Mixin
    private LimitOptions limits = new LimitOptions();

    @Option(names = "--node", paramLabel = "NAME", description = "The node that the job is on (default: this one).")
    private @Nullable String node;

    @Option(names = "--json", description = "Print one JSON object.")
    private boolean json;

    @Inject
    ExplainCommand(ConfigFile configFile, Accounts accounts) {
        this(configFile, accounts, SlurmHold::here);
    }

    ExplainCommand(ConfigFile configFile, Accounts accounts, Supplier<SlurmHold> slurm) {
        this.slurm = slurm;
        this.configFile = configFile;
        this.accounts = accounts;
    }

    @Override
    public int run(Caller caller) {
        Settings settings = SettingsLoader.load(configFile).settings();
        String user = limits.user();
        Account owner = user == null ? accounts.byUid(caller.uid()) : accounts.byName(user);
        Function<Set<Controller>, JobRequest> requestIn = held -> new JobRequest(
                new JobId("explain"),
                null,
                owner,
                limits.queue(),
                limits.cpus(),
                limits.values(),
                LimitValues.NONE,
                limits.onOom(),
                limits.warn(),
                limits.traits(),
                null,
                held,
                limits.labels(),
                nodeName(settings.agent().nodeName()),
                LocalDate.now(ZoneId.systemDefault()));

        JobRequest request = requestIn.apply(Set.of());
        // A scheduler's job has its GPUs without cgwarden, and rules match on them all the same.
        if (slurm.get().equals(SlurmHold.NOTHING) && settings.gpus().source() != Settings.Gpus.Source.SCHEDULER) {
            settings.gpus().checkOption(request.asked().gpus());
        }
        Explanation explanation = new Explanation(request, WatchedGrant.of(settings.policy(), requestIn, slurm.get()));
        caller.out().println(json ? explanation.json() : explanation.table());
        if (!json && node != null && !node.equals(request.node())) {
            caller.out()
                    .println("note: the node goes by its short name, " + Text.quote(request.node())
                            + ", unless its agent.node-name says otherwise");
        }
        return 0;
    }

    /** Names another node by this node's rule: the name keeps its domain only if agent.node-name has a domain. */
    private String nodeName(@Nullable String configured) {
        if (node == null) {
            return Objects.requireNonNullElseGet(configured, Host::name);
        }
        return configured != null && configured.contains(".") ? node : Host.shortName(node);
    }
}
