package org.cgwarden.cli;

import com.google.common.collect.ImmutableMap;
import com.google.common.primitives.Ints;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.lang.reflect.Constructor;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.cli.admin.AgentCommand;
import org.cgwarden.cli.admin.CheckCommand;
import org.cgwarden.cli.admin.DatabaseCommand;
import org.cgwarden.cli.admin.ExplainCommand;
import org.cgwarden.cli.admin.KillCommand;
import org.cgwarden.cli.admin.PruneCommand;
import org.cgwarden.cli.admin.ReleaseCommand;
import org.cgwarden.cli.admin.ReloadCommand;
import org.cgwarden.cli.admin.ResumeCommand;
import org.cgwarden.cli.admin.SuspendCommand;
import org.cgwarden.cli.admin.UpdateCommand;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.job.AttachCommand;
import org.cgwarden.cli.job.EndCommand;
import org.cgwarden.cli.job.ExecCommand;
import org.cgwarden.cli.job.LoginCommand;
import org.cgwarden.cli.job.RunCommand;
import org.cgwarden.cli.job.StartCommand;
import org.cgwarden.cli.job.SummaryCommand;
import org.cgwarden.cli.query.HistoryCommand;
import org.cgwarden.cli.query.ReportCommand;
import org.cgwarden.cli.query.StatusCommand;
import org.cgwarden.cli.query.SuggestCommand;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.scheduling.Scheduler;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.TypeConversionException;

/** The commands, and how their arguments are read. */
public final class Commands {
    private static final int HELP_WIDTH = 100;

    /** Several tasks of an array, as squeue and bjobs write them: 4_[1-2] or 4[1,3]. Only 4[1] is a task's id. */
    private static final Pattern TASK_RANGE = Pattern.compile("([0-9]+)(?:_|(?!\\[[0-9]+]))\\[([0-9]+).*");

    private static final Map<String, Class<? extends Action>> BY_NAME =
            ImmutableMap.<String, Class<? extends Action>>builder()
                    .put("run", RunCommand.class)
                    .put("start", StartCommand.class)
                    .put("exec", ExecCommand.class)
                    .put("attach", AttachCommand.class)
                    .put("login", LoginCommand.class)
                    .put("end", EndCommand.class)
                    .put("summary", SummaryCommand.class)
                    .put("status", StatusCommand.class)
                    .put("report", ReportCommand.class)
                    .put("history", HistoryCommand.class)
                    .put("suggest", SuggestCommand.class)
                    .put("kill", KillCommand.class)
                    .put("update", UpdateCommand.class)
                    .put("suspend", SuspendCommand.class)
                    .put("resume", ResumeCommand.class)
                    .put("release", ReleaseCommand.class)
                    .put("agent", AgentCommand.class)
                    .put("reload", ReloadCommand.class)
                    .put("check", CheckCommand.class)
                    .put("explain", ExplainCommand.class)
                    .put("database", DatabaseCommand.class)
                    .put("prune", PruneCommand.class)
                    .buildOrThrow();

    /**
     * The agent never runs these commands: they act on the caller's process, read the caller's files, or take hours.
     */
    private static final Set<String> LOCAL = Set.of("agent", "check", "explain", "database", "prune");

    /** These commands also work without an agent. */
    private static final Set<String> READERS = Set.of("report", "history", "suggest");

    private Commands() {}

    public static Set<String> names() {
        return BY_NAME.keySet();
    }

    public static boolean runsInAgent(String name) {
        return BY_NAME.containsKey(name) && !LOCAL.contains(name);
    }

    public static boolean runsLocally(String name) {
        return LOCAL.contains(name) || READERS.contains(name);
    }

    static Class<? extends Action> typeOf(String name) {
        return Objects.requireNonNull(BY_NAME.get(name));
    }

    static CommandLine parserFor(Action action) {
        CommandLine parser = new CommandLine(action);
        parser.getCommandSpec().addOption(helpOption());
        // Root's agent must never read a file that a caller names with @.
        return parser.setExpandAtFiles(false)
                .setUsageHelpWidth(HELP_WIDTH)
                .registerConverter(Size.class, new Converter<>(Size::parse))
                .registerConverter(Span.class, new Converter<>(Span::parse))
                .registerConverter(Count.class, new Converter<>(Count::parse))
                .registerConverter(CpuSet.class, new Converter<>(CpuSet::parse))
                .registerConverter(JobId.class, new Converter<>(Commands::jobId))
                .registerConverter(Attempt.class, new Converter<>(Attempt::new))
                .registerConverter(Integer.class, new Converter<>(Commands::wholeNumber))
                .registerConverter(Pid.class, new Converter<>(text -> new Pid(wholeNumber(text))))
                .registerConverter(OnOom.class, new Converter<>(text -> Keyword.parse(OnOom.class, text)))
                .registerConverter(Reason.class, new Converter<>(text -> Keyword.parse(Reason.class, text)))
                .registerConverter(Scheduler.class, new Converter<>(text -> Keyword.parse(Scheduler.class, text)));
    }

    /** A model of every command, for help and completion. These commands have no collaborators, and cannot be run. */
    public static CommandLine model() {
        CommandSpec root = CommandSpec.create().name("cgwarden").addOption(helpOption());
        root.addOption(OptionSpec.builder("--version")
                .versionHelp(true)
                .description("Show the version.")
                .build());
        root.usageMessage()
                .width(HELP_WIDTH)
                .description(
                        "Runs batch jobs in cgroups of their own: bound to CPUs, counted, and stopped at their limits.")
                .footer(
                        "",
                        "Try: cgwarden run --slots 1 --memory 350M -- tail /dev/zero",
                        "Was your job killed, or is it slow? Run cgwarden report ID, and see cgwarden-jobs(7).",
                        "See also: cgwarden COMMAND --help, man cgwarden");
        BY_NAME.forEach((name, type) -> {
            CommandLine command = parserFor(withoutCollaborators(type));
            command.getCommandSpec().usageMessage().sortOptions(false).sortSynopsis(false);
            root.addSubcommand(name, command);
        });
        return new CommandLine(root);
    }

    private static Action withoutCollaborators(Class<? extends Action> type) {
        try {
            Constructor<?> constructor = type.getDeclaredConstructors()[0];
            constructor.setAccessible(true);
            return type.cast(constructor.newInstance(new Object[constructor.getParameterCount()]));
        } catch (ReflectiveOperationException bug) {
            throw new IllegalStateException(bug);
        }
    }

    private static OptionSpec helpOption() {
        return OptionSpec.builder("-h", "--help")
                .usageHelp(true)
                .description("Show this help.")
                .build();
    }

    @CanIgnoreReturnValue
    static JobId jobId(String text) {
        Matcher range = TASK_RANGE.matcher(text);
        if (range.matches()) {
            throw Refusal.ofRequest(Text.quote(text) + " is a range of tasks: name the whole array, " + range.group(1)
                    + ", or one task, such as " + range.group(1) + "_" + range.group(2));
        }
        return JobId.parse(text);
    }

    private static int wholeNumber(String text) {
        Integer number = Ints.tryParse(text.strip());
        if (number == null) {
            throw Refusal.ofRequest(Text.quote(text) + " is not a whole number of up to nine digits");
        }
        return number;
    }

    /**
     * Not a lambda: Java 17 crashes when it archives a lambda whose interface was compiled for Java 5, as picocli's
     * were.
     */
    private record Converter<T>(Function<String, T> parser) implements CommandLine.ITypeConverter<T> {
        @Override
        public T convert(String text) {
            try {
                return parser.apply(text);
            } catch (Refusal bad) {
                throw new TypeConversionException(bad.getMessage());
            }
        }
    }
}
