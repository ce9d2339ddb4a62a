package org.cgwarden.protocol;

/** The exit statuses that are cgwarden's own. */
public final class Status {
    public static final int OK = 0;
    public static final int NO_SUCH_JOB = 66;
    public static final int UNAVAILABLE = 69;
    public static final int REFUSED = 125;
    public static final int KILLED = 137;

    private Status() {}
}
