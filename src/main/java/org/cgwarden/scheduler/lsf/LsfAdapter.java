package org.cgwarden.scheduler.lsf;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.cgwarden.config.Settings;
import org.cgwarden.model.HostList;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobId;
import org.cgwarden.model.Labels;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Listing;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Scheduler;
import org.cgwarden.model.SchedulerExit;
import org.cgwarden.model.Spread;
import org.cgwarden.model.Standing;
import org.cgwarden.model.Text;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.JobName;
import org.cgwarden.scheduler.SchedulerAdapter;
import org.cgwarden.scheduler.Variables;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** LSF, by its documentation. No variable holds its limits, so they come from the rule for the job's queue. */
public final class LsfAdapter implements SchedulerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(LsfAdapter.class);
    private static final String JOB = "LSB_JOBID";
    private static final String INDEX = "LSB_JOBINDEX";
    private static final String QUEUE = "LSB_QUEUE";
    private static final String NAME = "LSB_JOBNAME";
    private static final String PROJECT = "LSB_PROJECT_NAME";
    private static final String HOSTS = "LSB_MCPU_HOSTS";
    private static final String WAIT_STATUS = "LSB_JOBEXIT_STAT";
    private static final String EXIT_INFO = "LSB_JOBEXIT_INFO";
    private static final String EXECUTION_USER = "LSB_JOB_EXECUSER";
    private static final String SUBMISSION_USER = "LSFUSER";

    private final Supplier<Settings.Schedulers> settings;
    private final Client.Runner runner;
    private final Path hostNameFile;

    public LsfAdapter(Supplier<Settings.Schedulers> settings, Client.Runner runner, Path hostNameFile) {
        this.settings = settings;
        this.runner = runner;
        this.hostNameFile = hostNameFile;
    }

    @Override
    public List<String> variables() {
        return List.of(
                JOB, INDEX, QUEUE, NAME, PROJECT, HOSTS, WAIT_STATUS, EXIT_INFO, EXECUTION_USER, SUBMISSION_USER);
    }

    @Override
    public boolean startsJobs(String program) {
        return program.equals("sbatchd") || program.equals("res");
    }

    @Override
    public JobName identify(Map<String, String> env) {
        return new JobName(Variables.task(env, JOB, INDEX), null);
    }

    @Override
    public Allocation describe(Map<String, String> env) {
        JobId id = identify(env).id();
        Map<String, Integer> slots = slotsByHost(Variables.required(env, HOSTS));
        // LSF may know a job's only host by another name than the kernel's.
        String here = slots.size() == 1 ? slots.keySet().iterator().next() : shortName(hostName());
        if (!slots.containsKey(here)) {
            throw Refusal.ofNode(HOSTS + " does not list " + hostName() + ": give the host the name that LSF uses");
        }
        Spread spread = Spread.of(here, slots.size(), new HostList(String.join(",", slots.keySet())));
        return new Allocation(
                        id,
                        null,
                        Variables.required(env, env.containsKey(EXECUTION_USER) ? EXECUTION_USER : SUBMISSION_USER),
                        Variables.required(env, QUEUE),
                        new LimitValues(slots.get(here), null, null, null, null, null, null),
                        slots.size() == 1
                                ? new Origin(Scheduler.LSF, id, false)
                                : new Origin(Scheduler.LSF, id, false, spread, Map.of(Origin.THREADS, "0")),
                        null)
                .with(new Labels(env.get(NAME), env.get(PROJECT), null));
    }

    /** LSF sets LSB_JOBEXIT_INFO, to "SIGNAL -14 SIG_TERM_USER" for one, only if it signalled the job itself. */
    @Override
    public SchedulerExit ending(Map<String, String> env, JobFacts job) {
        SchedulerExit own = SchedulerExit.ofWaitStatus(Ints.tryParse(env.getOrDefault(WAIT_STATUS, "")));
        return env.getOrDefault(EXIT_INFO, "").startsWith("SIGNAL ") ? own.causedByScheduler(null) : own;
    }

    @Override
    public Standing standing(JobFacts job, boolean mayBeSuspended) {
        return Standing.of(listing(job));
    }

    /** The hooks' LSF_ENVDIR is the owner's to set, so bjobs is left to find /etc/lsf.conf. */
    private Listing listing(JobFacts job) {
        String bjobs = Client.locate(settings.get().lsf().binDir(), "bjobs");
        String name = job.id().text().replaceFirst("_([0-9]+)$", "[$1]");
        try {
            Client.Reply reply = runner.run(List.of(bjobs, "-noheader", "-o", "stat", name), Map.of());
            if (reply.output().contains("Job <" + name + "> is not found")) {
                return Listing.GONE;
            }
            return switch (reply.succeeded().output().strip()) {
                case "DONE", "EXIT", "PEND", "PSUSP" -> Listing.GONE;
                case "USUSP", "SSUSP" -> Listing.SUSPENDED;
                case "RUN", "PROV", "WAIT" -> Listing.LISTED;
                default -> Listing.UNKNOWN;
            };
        } catch (Refusal e) {
            LOG.warn("job {}: {}", job.id(), e.getMessage());
            return Listing.UNKNOWN;
        }
    }

    /** From pairs of host and slots, which LSF writes over any that the owner brought. */
    private static Map<String, Integer> slotsByHost(String hosts) {
        Map<String, Integer> slots = new LinkedHashMap<>();
        for (List<String> pair :
                Lists.partition(Splitter.on(' ').omitEmptyStrings().splitToList(hosts), 2)) {
            Integer count = pair.size() == 2 ? Ints.tryParse(pair.get(1)) : null;
            if (count == null || count < 1) {
                throw Refusal.ofRequest(HOSTS + " is " + Text.quote(hosts) + ": expected pairs of host and slots");
            }
            slots.merge(shortName(pair.get(0)), count, (one, other) -> Ints.saturatedCast((long) one + other));
        }
        return slots;
    }

    private String hostName() {
        try {
            return Files.readString(hostNameFile).strip();
        } catch (IOException e) {
            throw Refusal.ofNode("cannot read " + hostNameFile + ": mount /proc", e);
        }
    }

    private static String shortName(String host) {
        return host.replaceFirst("\\..*", "").toLowerCase(Locale.ROOT);
    }
}
