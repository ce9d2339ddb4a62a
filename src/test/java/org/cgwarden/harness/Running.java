package org.cgwarden.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;

/** A script in the background. Begin it with {@code exec} if its pid is to be the command's. */
public final class Running {
    private final Node node;
    private final NodeShell.Call call;

    Running(Node node, NodeShell.Call call) {
        this.node = node;
        this.call = call;
    }

    /** The pid on the node, which is also the id of its process group and its session. */
    public int pid() {
        return node.get(call.pid(), call);
    }

    public boolean isDone() {
        return call.result().isDone();
    }

    /** Waits for the end. */
    @CanIgnoreReturnValue
    public Result result() {
        return node.get(call.result(), call);
    }

    /** What it has printed so far. The status means nothing unless it has ended. */
    public Result soFar() {
        Result peeked = node.peek(call);
        return isDone() ? result() : peeked;
    }

    /** Waits until its standard output holds the text, and fails at once if it ends without. */
    @CanIgnoreReturnValue
    public Running awaitOutput(String text) {
        node.await().until(() -> isDone() || soFar().out().contains(text));
        Result seen = soFar();
        assertThat(seen.out()).as("%s", seen).contains(text);
        return this;
    }

    /** Sends a signal, such as TERM, to the script's first process. */
    public void signal(String name) {
        node.sh("kill -" + name + " " + pid()).ok();
    }
}
