package org.cgwarden.scheduler.lsf;

import com.google.common.collect.Lists;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.SchedulerText;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks LSF's master about a job, with IBM's options or with those of the forks, OpenLava and volclava. Each method
 * refuses if the master does not answer.
 */
final class Bjobs {
    private static final Logger LOG = LoggerFactory.getLogger(Bjobs.class);
    private static final String LABELS = "proj_name job_name";
    private static final String LIMITS = "memlimit:20:K swaplimit:20:K runtimelimit processlimit";
    private static final String CPUS = "exclusive effective_resreq";
    private static final Pattern MAKER = Pattern.compile("(?i)(lava)|IBM|Platform");
    private static final Pattern STATE_COLUMN = Pattern.compile("(?m)^[0-9]+ +\\S+ +([A-Z]+) ");

    private record Maker(Settings.Schedulers.Lsf site, boolean fork) {}

    private final Supplier<Settings.Schedulers> settings;
    private final Client.Runner runner;
    private volatile @Nullable Maker maker;

    Bjobs(Supplier<Settings.Schedulers> settings, Client.Runner runner) {
        this.settings = settings;
        this.runner = runner;
    }

    /** Whether {@code bjobs -V} names a fork. That takes no call to the master. */
    boolean isFork() {
        Settings.Schedulers.Lsf site = settings.get().lsf();
        Maker known = maker;
        if (known != null && known.site.equals(site)) {
            return known.fork;
        }
        Matcher name = MAKER.matcher(run("-V").output());
        if (!name.find()) {
            return false;
        }
        maker = new Maker(site, name.group(1) != null);
        return name.group(1) != null;
    }

    Listing listing(JobId job) {
        boolean fork = isFork();
        // The forks have no -noheader, and "-o stat" crashes volclava's bjobs.
        Client.Reply reply = fork ? run("-w", name(job)) : run("-noheader", "-o", "stat", name(job));
        // A row ends with the job's name, which may say anything.
        if (reply.output().contains("Job <" + name(job) + "> is not found")
                && !STATE_COLUMN.matcher(reply.output()).find()) {
            return Listing.GONE;
        }
        String output = reply.succeeded().output();
        Matcher column = STATE_COLUMN.matcher(output);
        return switch (fork && column.find() ? column.group(1) : output.strip()) {
            case "DONE", "EXIT", "PEND", "PSUSP" -> Listing.GONE;
            case "USUSP", "SSUSP" -> Listing.SUSPENDED;
            case "RUN", "PROV", "WAIT" -> Listing.LISTED;
            default -> Listing.UNKNOWN;
        };
    }

    /**
     * The job's fields, by their names in upper case. The forks have no fields for limits or CPUs, and an older LSF has
     * none at all.
     */
    Map<String, String> fields(JobId job) {
        Client.Reply reply = run("-json", "-o", isFork() ? LABELS : String.join(" ", LABELS, LIMITS, CPUS), name(job));
        Map<String, String> fields = new HashMap<>();
        SchedulerText.json(reply.output()).forEach((path, value) -> fields.put(path.replace("/RECORDS/0/", ""), value));
        if (fields.isEmpty()) {
            LOG.debug(
                    "job {}: bjobs -json gave {}",
                    job,
                    Text.quote(reply.output().strip()));
        }
        return fields;
    }

    /**
     * The output of {@code bjobs -UF}, which alone has every limit. Refuses an answer that is not about the job,
     * because that would read as a job without limits.
     */
    String longForm(JobId job) {
        String output = run("-UF", name(job)).succeeded().output();
        if (!output.contains("Job <" + name(job) + ">,")) {
            throw Refusal.ofNode("bjobs -UF gave " + Text.quote(output.strip()) + ", and not the job");
        }
        return output;
    }

    /** LSF_ENVDIR comes from the configuration, because the owner can set it for the hooks. */
    private Client.Reply run(String... words) {
        Settings.Schedulers.Lsf site = settings.get().lsf();
        return runner.run(
                Lists.asList(Client.locate(site.binDir(), "bjobs"), words),
                site.envDir() == null
                        ? Map.of()
                        : Map.of("LSF_ENVDIR", site.envDir().toString()));
    }

    private static String name(JobId job) {
        return job.text().replaceFirst("_([0-9]+)$", "[$1]");
    }
}
