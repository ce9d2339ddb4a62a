package org.cgwarden.model.host;

/** A numeric user id, unsigned as the kernel has it. */
public record Uid(long value) {
    public static final Uid ROOT = new Uid(0);

    public boolean isRoot() {
        return value == 0;
    }

    @Override
    public String toString() {
        return Long.toString(value);
    }
}
