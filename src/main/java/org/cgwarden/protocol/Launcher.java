package org.cgwarden.protocol;

import java.nio.file.Path;
import java.util.Collection;
import java.util.Map;
import java.util.function.Supplier;
import org.cgwarden.cgroup.SpawnTarget;
import org.cgwarden.linux.process.PinnedProcess;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Account;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.job.RequestId;
import org.jspecify.annotations.Nullable;

/** A caller on the agent's socket, which can be told to start a command. */
public interface Launcher extends Caller {
    static Launcher of(Caller caller) {
        if (caller instanceof Launcher launcher) {
            return launcher;
        }
        throw Refusal.ofRequest("this command is for the agent: give it to bin/cgwarden, as its first word");
    }

    RequestId requestId();

    /**
     * Asks as {@link #environment} does, but does not wait: the supplier reads the answer. Ask for no other variables
     * until the supplier has been called.
     */
    Supplier<Map<String, String>> environmentLater(Collection<String> names);

    /**
     * Whether the launcher is still connected, which it is not once it has its answer. Any thread may call, and the
     * call does not block.
     */
    boolean isWaiting();

    /**
     * The launcher's id when it connected, which may belong to another process by now. Null if the launcher is outside
     * the agent's pid namespace.
     */
    @Nullable
    Pid pid();

    /** The calling process, pinned so that a later process with its id is never taken for it. */
    PinnedProcess process();

    /** Whether a command follows the launcher's {@code --}. The command itself never reaches the agent. */
    boolean hasCommand();

    /** When a resent request was first sent, on the monotonic clock. Unlimited for one that is not resent. */
    Span waitingSince();

    default boolean predates(Span time) {
        return time.exceeds(waitingSince());
    }

    /** Tells the launcher how its child can enter the job by itself. */
    void offer(SpawnTarget spawnTarget);

    /** Whether the launcher is recent enough to understand {@link #waiveJoin}. */
    boolean canSkipJoin();

    /**
     * Lets a child that has entered the job by itself run its command at once. The launcher then names the child in a
     * request {@code born}.
     */
    void waiveJoin(Path gate);

    /** Tells the launcher to fork a child, which shows the handle when it asks to join the job. */
    void spawn(CommandHandle handle);

    /** Sets a variable in the command's environment. */
    void setVariable(String name, String value);

    void becomeUser(Account account);

    /** Lets the child run its command. */
    void proceed();
}
