package org.cgwarden.scheduler;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks a scheduler about a job that has already started. A silent scheduler is then logged, and fails no hook. */
public final class Questions {
    private static final Logger LOG = LoggerFactory.getLogger(Questions.class);

    private Questions() {}

    /** Empty if the question is refused. The refusal is logged. */
    @CanIgnoreReturnValue
    public static <T> Optional<T> ask(JobFacts job, Function<Origin, T> question) {
        try {
            return Optional.ofNullable(job.origin()).map(question);
        } catch (Refusal silent) {
            LOG.warn("job {}: {}", job.id(), silent.getMessage());
            return Optional.empty();
        }
    }

    /** As {@link #ask}, for a command that has no answer. */
    public static void tell(JobFacts job, Runnable command) {
        ask(job, origin -> {
            command.run();
            return true;
        });
    }

    /** For a scheduler whose daemon keeps a file for just as long as it holds the job. */
    public static Listing listingByFile(Path file) {
        if (Files.exists(file)) {
            return Listing.LISTED;
        }
        boolean spoolIsThere = Files.isDirectory(file.resolveSibling("."));
        return spoolIsThere && Files.notExists(file) ? Listing.GONE : Listing.UNKNOWN;
    }

    /** The context that the adapter noted at the job's start. */
    public static Map<String, String> context(JobFacts job) {
        return Optional.ofNullable(job.origin()).map(Origin::context).orElse(Map.of());
    }
}
