package org.cgwarden.cli.admin;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.cgwarden.cli.common.Action;
import org.cgwarden.config.ConfigFile;
import org.cgwarden.config.Loaded;
import org.cgwarden.config.Settings;
import org.cgwarden.config.SettingsLoader;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.process.ThisProcess;
import org.cgwarden.model.Refusal;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Says whether an agent would start on this host, and which features the agent would lack. */
@Command(name = "check", description = "Check the configuration, and test what this host can do.")
public final class CheckCommand implements Action {
    private final ConfigFile file;
    private final Provider<HostCheck> host;
    private final NodeWarnings node;
    private final Provider<SchedulerWarnings> schedulers;

    @Option(names = "--no-host", description = "Check only the configuration. Any user may do this.")
    private boolean noHost;

    @Option(names = "--json", description = "Print one JSON object.")
    private boolean json;

    @Inject
    CheckCommand(ConfigFile file, Provider<HostCheck> host, NodeWarnings node, Provider<SchedulerWarnings> schedulers) {
        this.schedulers = schedulers;
        this.node = node;
        this.file = file;
        this.host = host;
    }

    @Override
    public int run(Caller caller) {
        CheckReport report = check();
        (json ? List.of(report.json()) : report.lines()).forEach(caller.out()::println);
        Optional<String> fault = report.fault();
        if (fault.isPresent()) {
            caller.out().flush();
            throw Refusal.ofNode(fault.get());
        }
        return Status.OK;
    }

    private CheckReport check() {
        Loaded loaded = SettingsLoader.read(file);
        if (!loaded.errors().isEmpty()) {
            // The file says where jobs go, so without it a verdict on the host could be wrong.
            return new CheckReport(file.path(), List.of(), List.of(), loaded.errors(), List.of(), List.of(), null);
        }
        Settings settings = loaded.settings();
        List<Path> read = List.copyOf(loaded.texts().keySet());
        List<Path> ignored = SettingsLoader.ignored(loaded);
        List<String> warnings = new ArrayList<>(loaded.warnings());
        List<String> skipped = new ArrayList<>();
        boolean runsJobs = !noHost && settings.agent().role() != Settings.Agent.Role.LOGIN;
        if (runsJobs) {
            warnings.addAll(node.about(settings));
        } else {
            skipped.addAll(List.of("users", "groups", "directories", "hooks", "the scheduler", "the host"));
        }
        if (runsJobs || (!noHost && ThisProcess.uid().isRoot())) {
            warnings.addAll(node.aboutAgentAndDatabase(settings));
        } else {
            skipped.addAll(List.of("the agent", "the database"));
        }
        if (!runsJobs) {
            return new CheckReport(file.path(), read, ignored, List.of(), warnings, skipped, null);
        }
        boolean agentIsDown = node.agentIsDown();
        LoginCheck logins = LoginCheck.run(Path.of("/"), SshdSettings::ask);
        warnings.addAll(schedulers.get().about(settings, logins.hasGate(), agentIsDown));
        warnings.addAll(logins.warnings());
        logins.withoutAgent().filter(warning -> agentIsDown).ifPresent(warnings::add);
        skipped.addAll(logins.skipped());
        HostCheck.Findings findings = host.get().run(settings);
        warnings.addAll(findings.warnings());
        settings.memory().doubt(Host.memory()).ifPresent(warnings::add);
        List<String> unfit = settings.memory().objection(Host.memory()).stream().toList();
        return new CheckReport(file.path(), read, ignored, unfit, warnings, skipped, findings);
    }
}
