package org.cgwarden.cli.job;

import com.google.common.primitives.Longs;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.cgwarden.cli.Dispatcher;
import org.cgwarden.cli.common.Access;
import org.cgwarden.cli.common.Audience;
import org.cgwarden.lifecycle.Command;
import org.cgwarden.lifecycle.CommandExit;
import org.cgwarden.lifecycle.LauncherReply;
import org.cgwarden.linux.network.Accounts;
import org.cgwarden.linux.process.PinnedProcess;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Account;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.RequestId;
import org.cgwarden.protocol.CommandHandle;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.protocol.Status;
import org.cgwarden.supervisor.Jobs;

/**
 * The later requests of a {@code run} or {@code exec}: the child joins the job, and the launcher reports the child's
 * end.
 */
@Singleton
public final class LauncherRequests {
    private static final int MOST_REMEMBERED = 8192;

    private final Jobs jobs;
    private final Accounts accounts;
    private final JobVariables variables;

    /** The CPU time of each launcher's earlier children. The launcher's process may have run another program before. */
    private final Map<RequestId, Span> reapedBefore = new ConcurrentHashMap<>();

    @Inject
    LauncherRequests(Jobs jobs, Accounts accounts, JobVariables variables) {
        this.jobs = jobs;
        this.accounts = accounts;
        this.variables = variables;
    }

    /** Refuses a {@code run} or {@code exec} that has nothing to run. */
    static ProcessIdentity launcherOf(Launcher launcher) {
        if (!launcher.hasCommand()) {
            throw Refusal.ofRequest("there is no command to run: end the line with -- COMMAND");
        }
        return identityOf(launcher);
    }

    private static ProcessIdentity identityOf(Launcher launcher) {
        Pid pid = launcher.process().pid();
        return ProcessTable.identity(pid)
                .filter(any -> launcher.process().holdsItsId())
                .orElseThrow(() -> PinnedProcess.missing(pid));
    }

    /**
     * Whether a kill has closed the job. Refuses if the job ended in another way, but a released job lets processes
     * run.
     */
    static boolean isClosedByKill(JobRecord job) {
        Reason reason = job.verdict() == null ? null : job.verdict().reason();
        if (reason == null || reason == Reason.RELEASED || reason.isKill()) {
            return reason != null && reason.isKill();
        }
        String message = "job " + job.facts().id() + " has ended (" + reason.word() + "): start a new attempt";
        throw reason == Reason.LOST ? Refusal.ofNode(message) : Refusal.ofRequest(message);
    }

    /** The only word is the command's handle. */
    public int join(Launcher child, List<String> words) {
        CommandHandle handle = CommandHandle.parse(word(words, 0));
        JobFacts job = jobs.lookUp(handle.job())
                .filter(facts -> Access.mayJoin(child, facts))
                .orElseThrow(() -> Refusal.ofRequest("the job ended before its command began: start it again"));
        Account owner = handle.asOwner() ? accounts.byNameAfresh(job.user()) : null;
        Command command = new Command(child.requestId(), handle.launcher(), false, identityOf(child));
        Map<String, String> brought = variables.brought(child);
        Jobs.Entered joined =
                jobs.join(job, child.process(), child, command, JobVariables.options(brought, handle.onOom()));
        if (isClosedByKill(joined.job())) {
            // The launcher prints the reason when it reports this status.
            return Status.KILLED;
        }
        variables.give(child, joined, brought, child.process().pid());
        if (owner != null) {
            child.setVariable("HOME", owner.home());
            child.setVariable("USER", owner.name());
            child.setVariable("LOGNAME", owner.name());
            child.becomeUser(owner);
        }
        noteReapedTime(child.requestId(), handle);
        child.proceed();
        return Status.OK;
    }

    /**
     * The words are the command's handle and the child's pid. Only root's launcher may skip the join, so only root may
     * ask.
     */
    public int born(Launcher launcher, List<String> words) {
        CommandHandle handle = CommandHandle.parse(word(words, 0));
        if (!launcher.uid().isRoot() || !identityOf(launcher).equals(handle.launcher())) {
            throw Refusal.ofRequest(
                    "this request belongs to another command: use the launcher that came with cgwarden");
        }
        noteReapedTime(launcher.requestId(), handle);
        ProcessTable.asSeenBy(handle.launcher().pid(), new Pid((int) number(words, 1)))
                .flatMap(ProcessTable::identity)
                // The pid names the child only until the launcher has waited for that child.
                .filter(child -> launcher.isWaiting())
                .ifPresent(child -> jobs.nameChild(
                        handle.job(), new Command(launcher.requestId(), handle.launcher(), true, child)));
        return Status.OK;
    }

    private void noteReapedTime(RequestId request, CommandHandle handle) {
        if (reapedBefore.size() >= MOST_REMEMBERED) {
            // A launcher that was killed never reports its end, so its entry would stay for ever.
            reapedBefore.clear();
        }
        ProcessTable.reapedTime(handle.launcher().pid()).ifPresent(time -> reapedBefore.put(request, time));
    }

    /** The words are the handle, the wait status, 1 if the command began, and when it ended. */
    public int ended(Launcher launcher, List<String> words) {
        CommandHandle handle = CommandHandle.parse(word(words, 0));
        Span before = reapedBefore.remove(launcher.requestId());
        Span used = before == null
                ? Span.ZERO
                : ProcessTable.reapedTime(handle.launcher().pid())
                        .filter(any -> handle.launcher().pid().equals(launcher.pid()))
                        .orElse(Span.ZERO)
                        .minus(before);
        CommandExit end = CommandExit.ofWaitStatus(
                        (int) number(words, 1), number(words, 2) == 1, new Span(number(words, 3)))
                .having(used);
        try {
            JobFacts job = jobs.lookUp(handle.job())
                    .filter(facts -> Access.mayJoin(launcher, facts))
                    .orElseThrow(() -> Refusal.ofNode("the agent has lost this job"));
            LauncherReply reply = jobs.exited(job, launcher, end);
            if (reply.toTell() != null) {
                launcher.err()
                        .println(new Audience(launcher)
                                .fit(String.valueOf(reply.toTell().message())));
            }
            return reply.status();
        } catch (RuntimeException failure) {
            // A command that has run keeps its status, whatever has gone wrong in the agent.
            if (end.began()) {
                launcher.err()
                        .println("cgwarden: " + Dispatcher.refusalFor(failure).getMessage()
                                + "; the status is the command's own");
            }
            return end.status();
        }
    }

    private static String word(List<String> words, int index) {
        return index < words.size() ? words.get(index) : "";
    }

    private static long number(List<String> words, int index) {
        Long number = Longs.tryParse(word(words, index));
        if (number == null || number < 0) {
            throw Refusal.ofRequest("bad report of a command's end: use the launcher that came with cgwarden");
        }
        return number;
    }
}
