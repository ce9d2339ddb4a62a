package org.cgwarden;

import com.google.common.base.Splitter;
import com.google.common.reflect.ClassPath;
import com.google.inject.Injector;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.cgwarden.agent.Agent;
import org.cgwarden.agent.ComputeRole;
import org.cgwarden.agent.Logging;
import org.cgwarden.cli.Dispatcher;
import org.cgwarden.cli.LocalCaller;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.slf4j.LoggerFactory;

/**
 * Loads the classes that the agent and the other commands will need, so that lib/archive-classes can put them in a
 * class archive. It runs in an empty directory, needs no privilege, and touches no cgroup.
 */
public final class ArchiveTraining {
    /** The whole archive counts as resident memory, so classes that only queries and optional features use stay out. */
    private static final Pattern ON_A_JOBS_PATH = Pattern.compile(
            "org\\.cgwarden\\.(?!policy|config|cli.admin|cli.query|report.(?:page|listing)|record.(?:archive|database)|.*(?:Archive|Database|Review))");

    private ArchiveTraining() {}

    public static void main(String[] arguments) throws Exception {
        Path scratch = Path.of(arguments[0]);
        Files.writeString(
                Path.of(System.getenv("CGWARDEN_CONFIG")),
                "agent { state-dir = \"%1$s\", log-dir = \"%1$s\" }, history.archive-dir = \"%1$s\"\n"
                                .formatted(scratch)
                        + "rules += { name = short, match.queue = short, defaults.memory = 1G, maximum.cpu-time = 1h }");
        try (LocalCaller caller = new LocalCaller()) {
            for (String line :
                    List.of("--help", "check --no-host", "explain --queue short", "history --json", "report 1")) {
                Dispatcher.guarded(caller, () -> Main.run(Splitter.on(' ').splitToList(line), caller));
            }
        }
        Injector agent = Main.injector(new AgentModule());
        agent.getInstance(Agent.class);
        agent.getInstance(ComputeRole.class).prepare();
        try {
            Logging.start(agent.getInstance(Settings.class).agent(), true);
        } catch (Refusal notRoot) {
            LoggerFactory.getLogger(ArchiveTraining.class).info("no log file: {}", notRoot.getMessage());
        }
        LoggerFactory.getLogger(ArchiveTraining.class).info("{} loaded", "the agent is");
        for (ClassPath.ClassInfo type :
                ClassPath.from(Main.class.getClassLoader()).getAllClasses()) {
            if (ON_A_JOBS_PATH.matcher(type.getName()).lookingAt()) {
                Linker.linkAllIn(type.load(), type.asByteSource().read());
            }
        }
    }
}
