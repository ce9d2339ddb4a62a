package org.cgwarden.state;

import java.io.IOException;
import java.util.Set;
import org.cgwarden.lifecycle.JobState;
import org.cgwarden.model.JobKey;

/** Where the state of jobs outlives an agent. Every method may block. */
public interface StateStore {
    /** A file that was read, and holds no state that this release knows. */
    final class Damaged extends IOException {
        public Damaged(String message, Throwable cause) {
            super(message, cause);
        }
    }

    /** The spare place outlives the agent, though not the boot. Two saves of a job to one place must not overlap. */
    void save(JobState state, boolean toSpare) throws IOException;

    /** Deletes the spare copy last, since it may be the one that says that the job is over. */
    void delete(JobKey key) throws IOException;

    /** The jobs that have a file, whether or not it can be read. */
    Set<JobKey> keys();

    /** The later of the job's copies. Beside a damaged one, the other counts only if it has a verdict. */
    JobState load(JobKey key) throws IOException;

    /** Whether the job has a spare copy, which may be an old one that stands in for a damaged later one. */
    boolean hasSpare(JobKey key);

    /** Keeps a damaged file for the admin, under a name that no agent reads. It also stays if it is to be replaced. */
    void setAside(JobKey key, boolean toBeReplaced);
}
