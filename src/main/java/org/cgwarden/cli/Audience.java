package org.cgwarden.cli;

import java.util.List;
import java.util.Map;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Uid;
import org.jspecify.annotations.Nullable;

/** What a caller may see of jobs, and how it is shown to them. */
record Audience(Caller caller) {
    /** Null for a caller who sees every job. */
    @Nullable
    Uid onlyOwner() {
        return caller.isTrusted() ? null : caller.uid();
    }

    boolean maySee(JobRecord job) {
        return caller.isTrusted() || job.facts().uid().equals(caller.uid());
    }

    boolean wantsColour() {
        if (!caller.onTerminal()) {
            return false;
        }
        Map<String, String> environment = caller.environment(List.of("NO_COLOR", "TERM"));
        return environment.getOrDefault("NO_COLOR", "").isEmpty() && !"dumb".equals(environment.get("TERM"));
    }

    /** Ends a sentence that says that a job is unknown, in the same words whether or not it is somebody else's. */
    String ofTheirs() {
        return caller.isTrusted() ? "" : " of yours";
    }

    void warn(String message) {
        caller.err().println("cgwarden: " + message);
    }
}
