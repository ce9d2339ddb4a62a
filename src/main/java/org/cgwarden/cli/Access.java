package org.cgwarden.cli;

import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobId;
import org.cgwarden.model.Refusal;

/** Who may do what. */
final class Access {
    private Access() {}

    static void requireTrusted(Caller caller, String deed) {
        if (!caller.isTrusted()) {
            throw Refusal.ofRequest(
                    "only root and the accounts in access.trusted may " + deed + ": use sudo, or ask an admin");
        }
    }

    static boolean mayManage(Caller caller, JobFacts job) {
        return caller.uid().equals(job.uid()) || caller.isTrusted();
    }

    /** A trusted account's own processes have no business in another user's job. */
    static boolean mayJoin(Caller caller, JobFacts job) {
        return caller.uid().equals(job.uid()) || caller.uid().isRoot();
    }

    /** Another user's job is answered for like one that does not exist. */
    static Refusal noSuchJob(Caller caller, JobId id) {
        return Refusal.ofRequest("no job " + id + (caller.uid().isRoot() ? "" : " of yours")
                + " runs on this node: see cgwarden status");
    }
}
