package org.cgwarden.scheduler;

import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Scheduler;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Removes the marks that conf/hooks.bash made for a job whose epilog never came. A job's marks are the files
 * SCHEDULER-NUMBER.*. The file that ends in .job holds the variables with which the agent asks the scheduler about the
 * job.
 *
 * @param isHeld whether the agent has a job of that id, which spares the scheduler a question
 */
public record HookMarks(Path directory, Schedulers schedulers, Predicate<JobId> isHeld) {
    public static final Path DIRECTORY = Path.of("/run/cgwarden-hooks");

    private static final Logger LOG = LoggerFactory.getLogger(HookMarks.class);
    private static final String VARIABLES = ".job";
    private static final List<String> SUFFIXES =
            List.of(".seen", ".refused", ".untouched", ".suspended", ".deleted", VARIABLES);
    private static final int MINUTES_BETWEEN_ROUNDS = 10;

    /** The variables that a job's prolog has saved. Empty before the prolog, and after the epilog. */
    public static Optional<Map<String, String>> variables(Scheduler scheduler, JobId job) {
        return variablesIn(markOf(scheduler, job, VARIABLES).toFile());
    }

    /** As {@link #variables}, for whichever of the scheduler's jobs is found first. */
    public static Optional<Map<String, String>> variablesOfAnyJob(Scheduler scheduler) {
        return jobsIn(DIRECTORY, scheduler).stream().findFirst().flatMap(HookMarks::variablesIn);
    }

    private static Optional<Map<String, String>> variablesIn(File mark) {
        return KernelFiles.tryRead(mark.toPath()).map(text -> SchedulerText.byKey(text, '\0'));
    }

    /** Empty for a user's own agent, which must not act on a scheduler's jobs. */
    private static List<File> jobsIn(Path directory, Scheduler scheduler) {
        File[] jobs = directory
                .toFile()
                .listFiles((in, name) -> name.startsWith(scheduler.word() + "-") && name.endsWith(VARIABLES));
        return jobs == null || !directory.toFile().canWrite() ? List.of() : List.of(jobs);
    }

    /** The notice that the agent gave the prolog for the job's owner, such as that a request was lowered. */
    public static String notice(Scheduler scheduler, JobId job) {
        return KernelFiles.readOrEmpty(markOf(scheduler, job, ".seen"));
    }

    private static Path markOf(Scheduler scheduler, JobId job, String suffix) {
        return DIRECTORY.resolve(scheduler.word() + "-" + job + suffix);
    }

    /** Checks all marks once on this thread, and then every 10 minutes in the background. */
    public void keepRemovingOutlived() {
        try {
            Stream.of(Scheduler.values()).forEach(this::removeOutlived);
        } finally {
            CompletableFuture.delayedExecutor(MINUTES_BETWEEN_ROUNDS, TimeUnit.MINUTES)
                    .execute(this::keepRemovingOutlived);
        }
    }

    private void removeOutlived(Scheduler scheduler) {
        for (File job : jobsIn(directory, scheduler)) {
            try {
                removeIfOver(job, schedulers.of(scheduler));
            } catch (Refusal unknown) {
                LOG.warn("{} and its job's other marks stay for now: {}", job, unknown.getMessage());
                if (unknown.fault() == Refusal.Fault.NODE) {
                    // The scheduler is silent, and would be for its other jobs too.
                    return;
                }
            }
        }
    }

    private void removeIfOver(File job, SchedulerAdapter adapter) {
        long written = job.lastModified();
        Map<String, String> env =
                SchedulerText.byKey(SchedulerText.read(job.toPath()).orElse(""), '\0');
        JobId id = env.isEmpty() ? null : adapter.identify(env).id();
        // A new attempt's prolog may have written new marks while the scheduler was asked.
        if (id != null
                && !isHeld.test(id)
                && adapter.listing(id, env) == Listing.GONE
                && job.lastModified() == written) {
            String stem = job.getPath().substring(0, job.getPath().length() - VARIABLES.length());
            SUFFIXES.forEach(suffix -> new File(stem + suffix).delete());
        }
    }
}
