package org.cgwarden.model.job;

import org.jspecify.annotations.Nullable;

/**
 * Why a job ended, and how sure that is.
 *
 * @param certain false where the kernel left no proof
 * @param softLimit whether the command died of the soft CPU limit's SIGXCPU
 * @param detail a phrase such as "by alice" or "the node restarted"
 */
public record Verdict(
        Reason reason,
        boolean certain,
        boolean softLimit,
        @Nullable Detail detail) {

    public static Verdict of(Reason reason) {
        return new Verdict(reason, true, false, null);
    }

    public static Verdict of(Reason reason, String detail) {
        return new Verdict(reason, true, false, Detail.of(detail));
    }

    /** {@code who} is a user's name or a signal's. */
    public static Verdict by(Reason reason, String who) {
        return new Verdict(reason, true, false, new Detail(Detail.Kind.BY, "by " + who));
    }

    public static Verdict probably(Reason reason) {
        return new Verdict(reason, false, false, null);
    }

    public static Verdict softCpuLimit() {
        return new Verdict(Reason.CPU_TIME_LIMIT, true, true, null);
    }

    public boolean has(Detail.Kind kind) {
        return detail != null && detail.kind() == kind;
    }
}
