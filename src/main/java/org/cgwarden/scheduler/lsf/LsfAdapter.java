package org.cgwarden.scheduler.lsf;

import com.google.common.base.Splitter;
import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.scheduling.Asked;
import org.cgwarden.model.scheduling.HostList;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.Spread;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.JobName;
import org.cgwarden.scheduler.ProcessorUnit;
import org.cgwarden.scheduler.Questions;
import org.cgwarden.scheduler.SchedulerAdapter;
import org.cgwarden.scheduler.SchedulerText;
import org.cgwarden.scheduler.Variables;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The adapter for LSF. LSF's hooks get the owner's environment, so the adapter believes only the variables that LSF
 * overwrites. Slots and the queue come from those variables, and limits from bjobs.
 */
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

    /** A key of the context: the hash of an {@link #EXIT_INFO} that the job had before it ran. */
    private static final String OWNERS_EXIT_INFO = "owners_exit_info";

    private static final LimitValues NO_WALL_LIMIT =
            new LimitValues(null, null, null, null, null, Span.UNLIMITED, null);

    private final Supplier<Settings.Schedulers> settings;
    private final Bjobs bjobs;
    private final Path hostNameFile;

    public LsfAdapter(Supplier<Settings.Schedulers> settings, Client.Runner runner, Path hostNameFile) {
        this.settings = settings;
        bjobs = new Bjobs(settings, runner);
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
        int share = slots.get(here);
        Map<String, String> context = new HashMap<>();
        Spread spread = null;
        if (slots.size() > 1) {
            spread = Spread.of(here, slots.size(), new HostList(String.join(",", slots.keySet())));
            context.put(Origin.THREADS, "0");
        }
        if (env.containsKey(EXIT_INFO)) {
            context.put(OWNERS_EXIT_INFO, hash(env.get(EXIT_INFO)));
        }
        boolean first = here.equals(slots.keySet().iterator().next());
        Settings.Schedulers.Lsf site = settings.get().lsf();
        Answers told = ask(id, here, share, first);
        Map<String, String> fields = told.fields();
        LsfLimits.Reading limits = told.limits();
        if (told.cpus().isBound()) {
            context.put(Origin.BOUND, "");
        }
        limits.doubts().forEach(doubt -> LOG.warn("job {}: {}", id, doubt));
        // Only the first host keeps the wall time. Another host may hold no process that would show a suspension.
        LimitValues values = first ? limits.values() : limits.values().or(NO_WALL_LIMIT);
        String user = Variables.required(env, isMapped(env) ? EXECUTION_USER : SUBMISSION_USER);
        String project = fields.containsKey("PROJ_NAME")
                ? fields.get("PROJ_NAME")
                : env.containsKey(PROJECT) && !isFork() ? env.get(PROJECT) : null;
        LimitValues.Memory memory = values.memory();
        Asked asked = new Asked(
                memory == null || memory.size().isUnlimited() ? null : Asked.Memory.of(memory.size(), memory.perSlot()),
                null,
                Asked.Cpus.of(share, told.cpus().exclusive()),
                Asked.Most.UNKNOWN);
        Origin origin = new Origin(Scheduler.LSF, id, site.jobLimits(), spread, asked, context);
        Labels labels = new Labels(fields.getOrDefault("JOB_NAME", env.get(NAME)), project, null);
        String queue = Variables.required(env, QUEUE);
        int held = told.cpus().held(share, ProcessorUnit::thisNode);
        return new Allocation(
                id, null, user, queue, labels, values, origin, null, limits.doubts(), Set.of(), held, null);
    }

    private record Answers(Map<String, String> fields, LsfCpus cpus, LsfLimits.Reading limits) {}

    /** Asks the master. If it falls silent half-way, its earlier answers still count. */
    private Answers ask(JobId id, String host, int slots, boolean isFirstHost) {
        Settings.Schedulers.Lsf site = settings.get().lsf();
        Map<String, String> fields = Map.of();
        LsfCpus cpus = LsfCpus.NONE;
        LsfLimits.Reading limits =
                new LsfLimits.Reading(new LimitValues(slots, null, null, null, null, null, null), List.of());
        try {
            fields = site.jobLimits() || !bjobs.isFork() ? bjobs.fields(id) : Map.of();
            Supplier<String> longForm = Suppliers.memoize(() -> bjobs.longForm(id));
            cpus = LsfCpus.of(fields, longForm);
            if (site.jobLimits()) {
                limits = new LsfLimits(fields, longForm.get(), site).on(host, slots, isFirstHost);
            }
        } catch (Refusal silent) {
            LOG.warn("job {}: bjobs did not tell all about its CPUs or limits: {}", id, silent.getMessage());
            limits = site.jobLimits() ? LsfLimits.unknown(slots, String.valueOf(silent.getMessage())) : limits;
        }
        return new Answers(fields, cpus, limits);
    }

    private boolean isMapped(Map<String, String> env) {
        return env.containsKey(EXECUTION_USER)
                && !env.get(EXECUTION_USER).equals(env.get(SUBMISSION_USER))
                && !isFork();
    }

    /** The forks set neither the execution user nor the project, so there those variables are the owner's. */
    private boolean isFork() {
        try {
            return bjobs.isFork();
        } catch (Refusal e) {
            LOG.debug("{}", e.getMessage());
            return false;
        }
    }

    /**
     * LSF sets LSB_JOBEXIT_INFO, as in "SIGNAL -14 SIG_TERM_USER", only if LSF itself signalled the job. Otherwise a
     * value that the owner set gets through. The pre-execution command saw that value too, so it is ignored here.
     */
    @Override
    public SchedulerExit ending(Map<String, String> env, JobFacts job) {
        SchedulerExit own = SchedulerExit.ofWaitStatus(Ints.tryParse(env.getOrDefault(WAIT_STATUS, "")));
        String info = env.getOrDefault(EXIT_INFO, "");
        boolean owners = hash(info).equals(Questions.context(job).get(OWNERS_EXIT_INFO));
        return info.startsWith("SIGNAL ") && !owners ? own.causedByScheduler(null) : own;
    }

    /** The job's state keeps only a hash, because the text may be of any length. */
    private static String hash(String text) {
        return Integer.toHexString(text.hashCode());
    }

    @Override
    public Listing listing(JobId nativeId, Map<String, String> context) {
        return bjobs.listing(nativeId);
    }

    /** Reads LSB_MCPU_HOSTS, which holds pairs of host and slots. LSF overwrites any value of the owner's. */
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
        return SchedulerText.read(hostNameFile)
                .orElseThrow(() -> Refusal.ofNode("cannot read " + hostNameFile + ": mount /proc"))
                .strip();
    }

    static String shortName(String host) {
        return host.replaceFirst("\\..*", "").toLowerCase(Locale.ROOT);
    }
}
