package org.cgwarden.model;

import org.jspecify.annotations.Nullable;

/**
 * Why a job ended, and how sure that is.
 *
 * @param certain false where the kernel left no proof
 * @param softLimit whether the command died of the soft CPU limit's SIGXCPU
 * @param detail a phrase that follows the reason, such as "by alice", "by SIGSEGV" or "the node restarted"
 */
public record Verdict(
        Reason reason,
        boolean certain,
        boolean softLimit,
        @Nullable String detail) {
    /** The detail for a job that its scheduler has ended at its time limit. */
    public static final String TIMED_OUT = "its time ran out";

    public static Verdict of(Reason reason) {
        return new Verdict(reason, true, false, null);
    }

    public static Verdict of(Reason reason, String detail) {
        return new Verdict(reason, true, false, detail);
    }

    public static Verdict probably(Reason reason) {
        return new Verdict(reason, false, false, null);
    }

    public static Verdict softCpuLimit() {
        return new Verdict(Reason.CPU_TIME_LIMIT, true, true, null);
    }
}
