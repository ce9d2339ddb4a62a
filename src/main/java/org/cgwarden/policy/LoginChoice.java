package org.cgwarden.policy;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.Streams;
import com.google.common.net.InetAddresses;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.scheduling.Spread;

/** Whether a user's jobs let them log in, and which of them the login joins. */
public final class LoginChoice {
    private LoginChoice() {}

    public static boolean letsOwnerIn(JobRecord job) {
        return takesLogins(job)
                || wasLetGo(job)
                || (job.verdict() == null && job.facts().mode() == Mode.AUDIT);
    }

    /** The message for a user who has no job that lets them in. {@code jobs} are the user's, oldest first. */
    public static String whyRefused(String user, List<JobRecord> jobs) {
        String why = ": log in while one of yours runs here";
        for (JobRecord job : jobs) {
            Verdict verdict = job.verdict();
            JobId id = job.facts().id();
            if (verdict == null) {
                return "job " + id + " is suspended: log in when it has been resumed";
            }
            why = " any more: job " + id + " has ended (" + (verdict.certain() ? "" : "probably ")
                    + verdict.reason().word() + "); see cgwarden report " + id;
        }
        return user + " has no job on this node" + why;
    }

    /** Whether the job may still be running outside cgwarden's cgroups. */
    public static boolean wasLetGo(JobRecord job) {
        return job.endedAs(Reason.RELEASED) || job.endedAs(Reason.LOST);
    }

    private static boolean takesLogins(JobRecord job) {
        return job.verdict() == null && !job.suspended().now();
    }

    /**
     * Chooses the newest of the jobs that the connection may have come from. A login from a job that was let go joins
     * no job.
     *
     * @param jobs one user's jobs, oldest first
     * @param clues each says whether the connection came from a given job. The surest comes first, and later ones are
     *     asked only while several jobs are left
     */
    public static Optional<JobRecord> choose(List<JobRecord> jobs, List<Predicate<JobFacts>> clues) {
        List<JobRecord> possible =
                jobs.stream().filter(LoginChoice::letsOwnerIn).toList();
        for (Predicate<JobFacts> clue : clues) {
            if (possible.size() > 1) {
                List<JobRecord> named =
                        possible.stream().filter(job -> clue.test(job.facts())).toList();
                possible = named.isEmpty() ? possible : named;
            }
        }
        return Streams.findLast(possible.stream().filter(LoginChoice::takesLogins));
    }

    /**
     * The clue that the connection came from another of a job's nodes. The host's name is looked up only for a job with
     * several nodes.
     */
    public static Predicate<JobFacts> runsOn(Supplier<String> host) {
        return job -> {
            Spread spread = job.spread();
            if (spread == null || spread.all() == null) {
                return false;
            }
            String wanted = shortName(host.get());
            return spread.all().names().stream()
                    .anyMatch(node ->
                            !node.equals(spread.here()) && shortName(node).equals(wanted));
        };
    }

    private static String shortName(String host) {
        return InetAddresses.isInetAddress(host)
                ? host
                : Ascii.toLowerCase(Splitter.on('.').split(host).iterator().next());
    }
}
