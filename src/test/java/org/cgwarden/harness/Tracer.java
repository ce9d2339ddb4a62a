package org.cgwarden.harness;

/** strace on every thread of a running agent, to see its calls, delay them or make them fail. */
public final class Tracer implements AutoCloseable {
    private final Node node;
    private final String file;
    private final Running strace;

    /** Returns once the options are in force. */
    public Tracer(Node node, Agent agent, String options) {
        int pid = agent.process().pid();
        this.node = node;
        file = node.sh("mktemp /run/trace.XXXXXX").text();
        strace = node.background("exec strace -f -o %s %s -p %d".formatted(file, options, pid));
        node.awaitSuccess("! grep -q 'TracerPid:.0' /proc/%d/task/*/status".formatted(pid));
    }

    public String calls() {
        return node.read(file);
    }

    /** Lets the agent go on, also from a call that is being delayed. */
    @Override
    public void close() {
        strace.signal("KILL");
        strace.result();
    }
}
