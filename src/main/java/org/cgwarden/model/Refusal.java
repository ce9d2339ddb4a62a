package org.cgwarden.model;

import org.jspecify.annotations.Nullable;

/** Why cgwarden will not or cannot do something: one line that names the cause and the remedy. */
public final class Refusal extends RuntimeException {
    /**
     * Whose fault the refusal is. If it is the node's, a hook lets the job run without limits. If it is the request's,
     * the hook fails.
     */
    public enum Fault {
        REQUEST,
        NODE
    }

    private final Fault fault;

    private Refusal(Fault fault, String message, @Nullable Throwable cause) {
        super(Text.printable(message), cause, false, false);
        this.fault = fault;
    }

    public static Refusal ofRequest(String message) {
        return new Refusal(Fault.REQUEST, message, null);
    }

    public static Refusal ofNode(String message) {
        return new Refusal(Fault.NODE, message, null);
    }

    public static Refusal ofNode(String message, Throwable cause) {
        return new Refusal(Fault.NODE, message, cause);
    }

    public Fault fault() {
        return fault;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
