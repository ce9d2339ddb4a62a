package org.cgwarden.cli.common;

import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.protocol.Caller;

/** Who may do what. */
public final class Access {
    private Access() {}

    public static void requireTrusted(Caller caller, String deed) {
        if (!caller.isTrusted()) {
            throw Refusal.ofRequest(
                    "only root and the accounts in access.trusted may " + deed + ": use sudo, or ask an admin");
        }
    }

    static boolean mayManage(Caller caller, JobFacts job) {
        return caller.uid().equals(job.uid()) || caller.isTrusted();
    }

    /** Only root and the owner may join a job. A trusted account's processes do not belong in another user's job. */
    public static boolean mayJoin(Caller caller, JobFacts job) {
        return caller.uid().equals(job.uid()) || caller.uid().isRoot();
    }

    /** Another user's job gets the same answer as a job that does not exist. */
    public static Refusal noSuchJob(Caller caller, JobId id) {
        return Refusal.ofRequest("no job " + id + (caller.uid().isRoot() ? "" : " of yours")
                + " runs on this node: see cgwarden status");
    }
}
