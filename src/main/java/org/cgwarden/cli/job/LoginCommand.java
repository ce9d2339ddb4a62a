package org.cgwarden.cli.job;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Stack;
import org.cgwarden.cli.Dispatcher;
import org.cgwarden.cli.common.Action;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.network.Accounts;
import org.cgwarden.linux.network.TcpConnection;
import org.cgwarden.linux.process.PinnedProcess;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Account;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.policy.LoginChoice;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.protocol.Status;
import org.cgwarden.supervisor.Logins;
import org.cgwarden.supervisor.NodeName;
import org.cgwarden.supervisor.ReleasedJobs;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IParameterConsumer;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

@Command(
        name = "login",
        description = "Say whether a user may log in, or move a login into its job (for PAM).",
        customSynopsis = "cgwarden login --user NAME [--pid PID]",
        footer = "%nThe status is 66 if the user has no job here that takes the login. See cgwarden-logins(7).")
public final class LoginCommand implements Action {
    private final Logins logins;
    private final ReleasedJobs released;
    private final Accounts accounts;
    private final Provider<Settings> settings;
    private final NodeName node;

    @Option(
            names = "--user",
            paramLabel = "NAME",
            required = true,
            parameterConsumer = AnyText.class,
            description = "The user who logs in.")
    private String user;

    @Option(names = "--pid", paramLabel = "PID", description = "The process to move.")
    private @Nullable Pid pid;

    @Option(
            names = "--connection",
            paramLabel = "TEXT",
            parameterConsumer = AnyText.class,
            description = "The value of SSH_CONNECTION, to choose among several jobs.")
    private String connection = "";

    @Option(names = "--hook", description = "For hooks: exit 69 if the node is at fault.")
    private boolean hook;

    @Inject
    LoginCommand(Logins logins, ReleasedJobs released, Accounts accounts, Provider<Settings> settings, NodeName node) {
        this.logins = logins;
        this.released = released;
        this.accounts = accounts;
        this.settings = settings;
        this.node = node;
    }

    @Override
    public int run(Caller caller) {
        if (!caller.uid().isRoot()) {
            throw Refusal.ofRequest("only root may admit a login: to enter a job of yours, use cgwarden exec");
        }
        try {
            Account account = accounts.byName(user);
            if (account.uid().isRoot()) {
                return Status.OK;
            }
            return pid == null ? admit(account, caller) : adopt(account, pid, Launcher.of(caller));
        } catch (RuntimeException failure) {
            Refusal refusal = Dispatcher.refusalFor(failure);
            caller.err().println("cgwarden: " + refusal.getMessage());
            return hook && refusal.fault() == Refusal.Fault.NODE ? Status.UNAVAILABLE : Status.REFUSED;
        }
    }

    private int admit(Account account, Caller caller) {
        Settings now = settings.get();
        if (now.policy().mode() == Mode.AUDIT
                || !Collections.disjoint(now.access().loginGroups(), account.groups())) {
            return Status.OK;
        }
        List<JobRecord> jobs = logins.jobsOf(account.uid());
        if (jobs.stream().anyMatch(LoginChoice::letsOwnerIn) || released.runOnFor(account.uid())) {
            return Status.OK;
        }
        if (logins.holdsJobOfUnknownOwner()) {
            throw Refusal.ofNode("a job has lost its state, and its owner is not known: see cgwarden status");
        }
        String cause = LoginChoice.whyRefused(account.name(), jobs);
        caller.err().println(Text.printable("cgwarden: login to " + node.text() + " refused, because " + cause));
        return Status.NO_SUCH_JOB;
    }

    private int adopt(Account account, Pid given, Launcher caller) {
        Pid asker = caller.pid();
        Optional<Pid> here = asker == null ? Optional.of(given) : ProcessTable.asSeenBy(asker, given);
        try (PinnedProcess process = here.flatMap(PinnedProcess::of).orElseThrow(() -> PinnedProcess.missing(given))) {
            JobRecord job = logins.adopt(
                            account.uid(),
                            process,
                            TcpConnection.parse(connection).orElse(null),
                            caller)
                    .orElse(null);
            if (job == null) {
                caller.err().println(Text.printable("cgwarden: no job of " + account.name() + " takes this login"));
                return Status.NO_SUCH_JOB;
            }
            String fate = job.facts().mode() == Mode.AUDIT ? "" : ", and ends with it";
            caller.out()
                    .println(
                            "cgwarden: this login is part of job " + job.facts().id() + fate);
            return Status.OK;
        }
    }

    /** Takes the next word even if it looks like an option. */
    static final class AnyText implements IParameterConsumer {
        @Override
        @SuppressWarnings("JdkObsolete") // picocli's signature
        public void consumeParameters(Stack<String> words, ArgSpec option, CommandSpec command) {
            if (words.isEmpty()) {
                throw new ParameterException(command.commandLine(), "missing " + option.paramLabel());
            }
            option.setValue(words.pop());
        }
    }
}
