package org.cgwarden.model.job;

import org.cgwarden.model.Keyword;
import org.jspecify.annotations.Nullable;

/**
 * What a job is used for. Unless somebody has set {@code on-oom}, the kind decides how much of the job an OOM kill
 * ends.
 */
public enum JobKind implements Keyword {
    /** An ordinary batch job. An OOM kill ends all of it. */
    SCRIPT,
    /** Somebody types commands into the job. Only the process that the kernel picks dies. */
    INTERACTIVE,
    /** A workflow manager's wrapper runs one task in the job. The wrapper outlives the task, to report the failure. */
    WORKFLOW;

    /** Recognises a workflow's job by the names that Nextflow and Snakemake give theirs. */
    public static JobKind ofName(@Nullable String name) {
        return name != null && (name.startsWith("nf-") || name.startsWith("snakejob.")) ? WORKFLOW : SCRIPT;
    }
}
