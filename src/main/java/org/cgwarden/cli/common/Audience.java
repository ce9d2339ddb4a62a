package org.cgwarden.cli.common;

import java.util.List;
import java.util.Map;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Uid;
import org.cgwarden.protocol.Caller;
import org.jspecify.annotations.Nullable;

/** What a caller may see of jobs, and how it is shown to them. */
public record Audience(Caller caller) {
    /** Null for a caller who sees every job. */
    @Nullable
    public Uid onlyOwner() {
        return caller.isTrusted() ? null : caller.uid();
    }

    public boolean maySee(JobRecord job) {
        return caller.isTrusted() || job.facts().uid().equals(caller.uid());
    }

    public boolean wantsColour() {
        if (!caller.onTerminal()) {
            return false;
        }
        Map<String, String> environment = caller.environment(List.of("NO_COLOR", "TERM"));
        return environment.getOrDefault("NO_COLOR", "").isEmpty() && !"dumb".equals(environment.get("TERM"));
    }

    /** Ends a sentence that says that a job is unknown, in the same words whether or not it is somebody else's. */
    public String ofTheirs() {
        return caller.isTrusted() ? "" : " of yours";
    }

    public void warn(String message) {
        caller.err().println("cgwarden: " + message);
    }
}
