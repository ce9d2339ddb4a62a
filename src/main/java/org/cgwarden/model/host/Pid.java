package org.cgwarden.model.host;

import org.cgwarden.model.Refusal;

/** A process id in the agent's namespace. Never 0 or negative, which mean "myself" and "a group" to the kernel. */
public record Pid(int value) {
    public Pid {
        if (value < 1) {
            throw Refusal.ofRequest("bad process id " + value + ": give the id of a running process");
        }
    }

    @Override
    public String toString() {
        return Integer.toString(value);
    }
}
