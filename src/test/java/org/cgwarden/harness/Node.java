package org.cgwarden.harness;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.jspecify.annotations.Nullable;

/**
 * A throwaway node, driven from outside it through test-resources/node-shell. Scripts are bash and run as root in
 * {@code /}, with cgwarden and the workloads on the PATH. Any thread may call.
 */
public final class Node implements AutoCloseable {
    /** The tests' directory on the node, which every user can read. */
    public static final String HOME = "/var/lib/cgwarden-test";

    /** The node's copy of target/cgwarden. */
    public static final String TREE = HOME + "/cgwarden";

    public static final String WORKLOADS = HOME + "/workloads";

    /** On disk, and open to every user like /tmp. */
    public static final String SCRATCH = HOME + "/scratch";

    public static final String PATH =
            TREE + "/bin:" + WORKLOADS + ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    private static final Map<String, String> ENVIRONMENT = Map.of("PATH", PATH, "LC_ALL", "C.UTF-8");
    private static final Duration BOOT = Duration.ofMinutes(15);

    private final NodeShell shell;
    private final int slowness;

    private Node(NodeShell shell, int slowness) {
        this.shell = shell;
        this.slowness = slowness;
    }

    /** A node inside this host. The test's class wants {@link NeedsSandbox}. */
    public static Node sandbox() {
        return start(List.of(Project.SANDBOX), Map.of(), 1);
    }

    /**
     * Starts any kind of node.
     *
     * @param wrapper a command, to which node-shell's path is added. It passes standard input and output through,
     *     shows {@link Project#ROOT} at the same path, and keeps /etc and /var/lib from the host
     * @param environment extra variables for the wrapper
     * @param slowness how many times slower than the host the node is; time-outs grow with it
     */
    public static Node start(List<String> wrapper, Map<String, String> environment, int slowness) {
        String install = String.join(
                "\n",
                "set -e",
                "mkdir " + HOME,
                "mkdir -m 1777 " + SCRATCH,
                "cp -RP --preserve=mode,timestamps " + quote(Project.TREE.toString()) + " " + TREE,
                "cp -R " + quote(Project.workloads().toString()) + " " + WORKLOADS,
                "chmod -R a+rX,go-w " + TREE + " " + WORKLOADS);
        List<String> command = new ArrayList<>(wrapper);
        command.add(Project.NODE_SHELL);
        Node node = new Node(new NodeShell(command, environment), slowness);
        try {
            NodeShell.Call call = node.shell.start(install, "", ENVIRONMENT);
            node.get(call.result(), call, BOOT).ok();
        } catch (AssertionError | RuntimeException e) {
            node.close();
            throw e;
        }
        return node;
    }

    /** One word of a shell command. */
    public static String quote(String word) {
        return "'" + word.replace("'", "'\\''") + "'";
    }

    /** A script that runs {@code script} as the user, with that user's groups and the same pid. */
    public static String asUser(String user, String script) {
        return "exec setpriv --reuid %1$s --regid \"$(id -g %1$s)\" --init-groups env HOME=%2$s USER=%1$s LOGNAME=%1$s bash -c %3$s"
                .formatted(quote(user), SCRATCH, quote(script));
    }

    @CanIgnoreReturnValue
    public Result sh(String script) {
        return sh(script, "");
    }

    @CanIgnoreReturnValue
    public Result sh(String script, String stdin) {
        return new Running(this, shell.start(script, stdin, ENVIRONMENT)).result();
    }

    @CanIgnoreReturnValue
    public Result as(String user, String script) {
        return sh(asUser(user, script));
    }

    @CanIgnoreReturnValue
    public Running background(String script) {
        return new Running(this, shell.start(script, "", ENVIRONMENT));
    }

    /** Writes a file, making its directory if need be. A text that begins with {@code #!} is made executable. */
    public void write(String path, String text) {
        String mode = text.startsWith("#!") ? " && chmod 755 \"$f\"" : "";
        sh("f=" + quote(path) + "; mkdir -p \"${f%/*}/\" && cat >\"$f\"" + mode, text)
                .ok();
    }

    public String read(String path) {
        return sh("cat " + quote(path)).ok().out();
    }

    public boolean exists(String path) {
        return sh("test -e " + quote(path)).status() == 0;
    }

    /** Adds unprivileged accounts, each with a group of its own. */
    public void addUsers(String... names) {
        for (String name : names) {
            sh("id %1$s || useradd --no-log-init --no-create-home --user-group --home-dir %2$s --shell /bin/bash %1$s"
                            .formatted(quote(name), SCRATCH))
                    .ok();
        }
    }

    /** Starts a resident agent at the default paths, and waits until it answers. */
    public Agent startAgent(String configuration) {
        Agent agent = Agent.standard(this);
        agent.configure(configuration);
        agent.start();
        return agent;
    }

    public int slowness() {
        return slowness;
    }

    /** A generous wait for a condition on this node. */
    public ConditionFactory await() {
        return Awaitility.await()
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(Math.min(40L * slowness, 300)))
                .atMost(patience(45));
    }

    /** Waits until the script succeeds. */
    public void awaitSuccess(String script) {
        await().untilAsserted(() -> sh(script).ok());
    }

    @Override
    public void close() {
        shell.close();
    }

    Result peek(NodeShell.Call call) {
        NodeShell.Call peek = shell.peek(call);
        return get(peek.result(), null, patience(30));
    }

    <T> T get(CompletableFuture<T> answer, NodeShell.Call call) {
        return get(answer, call, patience(150));
    }

    private <T> T get(CompletableFuture<T> answer, NodeShell.@Nullable Call call, Duration patience) {
        try {
            return Uninterruptibles.getUninterruptibly(answer, patience);
        } catch (ExecutionException e) {
            throw new AssertionError(e.getMessage(), e);
        } catch (TimeoutException e) {
            String seen = call == null ? "" : "; so far, " + peek(call);
            throw new AssertionError("no answer within " + patience.toSeconds() + " s" + seen, e);
        }
    }

    /** The host's bounds allow for heavy load already, so they grow more slowly than the slowness. */
    private Duration patience(int seconds) {
        return Duration.ofSeconds(Math.round(seconds * Math.sqrt(slowness)));
    }
}
