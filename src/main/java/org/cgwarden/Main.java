package org.cgwarden;

import com.google.inject.Guice;
import com.google.inject.Injector;
import com.google.inject.Module;
import java.util.List;
import org.cgwarden.cli.Commands;
import org.cgwarden.cli.Dispatcher;
import org.cgwarden.cli.LocalCaller;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import picocli.CommandLine;

/** The entry point. The launcher starts Java only for the agent, for help, and for the commands that need no agent. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) {
        int status;
        try (LocalCaller caller = new LocalCaller()) {
            status = Dispatcher.guarded(caller, () -> run(List.of(arguments), caller));
        }
        System.exit(status);
    }

    static int run(List<String> words, Caller caller) {
        String first = words.isEmpty() ? "" : words.get(0);
        if (first.equals("--version")) {
            caller.out().println("cgwarden " + Main.class.getPackage().getImplementationVersion());
            return Status.OK;
        }
        if (words.isEmpty()) {
            Commands.model().usage(caller.err());
            return Status.REFUSED;
        }
        List<String> options =
                words.stream().takeWhile(word -> !word.equals("--")).toList();
        if (first.equals("help") || options.contains("--help") || options.contains("-h")) {
            CommandLine all = Commands.model();
            String topic = first.equals("help") && words.size() > 1 ? words.get(1) : first;
            all.getSubcommands().getOrDefault(topic, all).usage(caller.out());
            return Status.OK;
        }
        return injector(first.equals("agent") ? new AgentModule() : new ReaderModule())
                .getInstance(Dispatcher.class)
                .runLocally(words, caller);
    }

    static Injector injector(Module role) {
        return Guice.createInjector(new CommonModule(), new CgroupModule(), role);
    }
}
