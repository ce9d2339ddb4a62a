package org.cgwarden.scheduler.gridengine;

import com.google.common.base.CharMatcher;
import com.google.common.base.Ticker;
import com.google.common.primitives.Ints;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.scheduling.Asked;
import org.cgwarden.model.scheduling.HostList;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.model.scheduling.Spread;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.JobName;
import org.cgwarden.scheduler.ProcessorUnit;
import org.cgwarden.scheduler.Questions;
import org.cgwarden.scheduler.SchedulerAdapter;
import org.cgwarden.scheduler.Variables;
import org.cgwarden.scheduler.gridengine.GridEngineDefinitions.ParallelEnvironment;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The adapter for Grid Engine. Most limits come from the job's spool directory. The master gives the wall limit, and
 * tells whether a limit is for each slot or for the whole job.
 */
public final class GridEngineAdapter implements SchedulerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(GridEngineAdapter.class);

    // The adapter reads only variables that qsub -v cannot override.
    private static final String JOB = "JOB_ID";
    private static final String TASK = "SGE_TASK_ID";
    private static final String USER = "USER";
    private static final String QUEUE = "QUEUE";
    private static final String SLOTS = "NSLOTS";
    private static final String ROOT = "SGE_ROOT";
    private static final String SPOOL = "SGE_JOB_SPOOL_DIR";

    private static final String HOST = "host";

    private final Supplier<Settings.Schedulers> settings;
    private final Client.Runner runner;
    private final GridEngineDefinitions definitions;

    public GridEngineAdapter(Supplier<Settings.Schedulers> settings, Client.Runner runner) {
        this(settings, runner, Ticker.systemTicker());
    }

    GridEngineAdapter(Supplier<Settings.Schedulers> settings, Client.Runner runner, Ticker ticker) {
        this.settings = settings;
        this.runner = runner;
        definitions = new GridEngineDefinitions(ticker);
    }

    @Override
    public List<String> variables() {
        return List.of(JOB, TASK, USER, QUEUE, SLOTS);
    }

    @Override
    public List<String> rootsVariables() {
        return List.of(ROOT, SPOOL);
    }

    @Override
    public boolean startsJobs(String program) {
        return program.equals("sge_shepherd");
    }

    @Override
    public JobName identify(Map<String, String> env) {
        return new JobName(Variables.task(env, JOB, TASK), null);
    }

    @Override
    public Allocation describe(Map<String, String> env) {
        JobId id = identify(env).id();
        String directory = env.get(SPOOL);
        if (directory == null || directory.isBlank()) {
            throw Refusal.ofNode(SPOOL + " is taken only from a hook of root's: begin the queue's prolog with root@");
        }
        GridEngineSpool spool = new GridEngineSpool(Path.of(directory));
        boolean takesOver = settings.get().gridEngine().enforceWallTime();
        Map<String, String> context = new HashMap<>(Variables.only(env, rootsVariables()));
        LimitValues limits = LimitValues.NONE;
        Spread spread = null;
        Labels labels = Labels.NONE;
        Refusal objection = null;
        Asked asked = null;
        int held = 0;
        try {
            Map<String, String> config = spool.config();
            context.putAll(Variables.only(config, List.of(HOST)));
            labels = new Labels(config.get("job_name"), config.get("account"), null);
            List<String> hosts = spool.hosts();
            if (hosts.size() > 1) {
                spread = Spread.of(
                        config.getOrDefault(HOST, hosts.get(0)), hosts.size(), new HostList(String.join(",", hosts)));
            }
            GridEngineMaster master = master(spool, context);
            String queue = Variables.required(env, QUEUE) + "@" + config.getOrDefault(HOST, "*");
            Optional<Qstat> listed = askAbout(master, id, queue, Variables.required(env, USER));
            boolean alone = listed.filter(job -> GridEngineDefinitions.holdsTheHost(master, job, queue))
                    .isPresent();
            Reading reading = read(env, config, master, listed, alone, context);
            limits = reading.limits();
            asked = reading.asked();
            if (config.containsKey("qrsh_control_port")) {
                context.put(Origin.INTERACTIVE, "");
            }
            // While Grid Engine polls, it sends SIGUSR1 at s_rt itself.
            listed.filter(any -> takesOver)
                    .map(job -> wallTime(job, "s_rt"))
                    .filter(time -> !time.isUnlimited())
                    .ifPresent(time -> context.put(Origin.SOFT_WALL_TIME, Long.toString(time.nanos())));
            int bound = boundCpus(config);
            if (bound > 0) {
                context.put(Origin.BOUND, "");
            }
            held = alone ? Integer.MAX_VALUE : bound;
        } catch (Refusal e) {
            if (e.fault() == Refusal.Fault.NODE) {
                throw e;
            }
            objection = e;
        }
        Origin origin = new Origin(Scheduler.GRIDENGINE, id, !takesOver, spread, asked, context);
        String user = Variables.required(env, USER);
        return new Allocation(
                id,
                spool.attempt(),
                user,
                env.get(QUEUE),
                labels,
                limits,
                origin,
                objection,
                List.of(),
                Set.of(),
                held,
                null);
    }

    private static Optional<Qstat> askAbout(GridEngineMaster master, JobId id, String queue, String user) {
        return master.ask("qstat", "-xml", "-r", "-s", "rs", "-F", "h_rt,s_rt", "-q", queue, "-u", user)
                .map(xml -> new Qstat(xml, id));
    }

    /** For {@code qsub -binding}, the config lists the socket and number of each core: {@code explicit:0,0:0,1:Scc}. */
    private static int boundCpus(Map<String, String> config) {
        String binding = config.getOrDefault("binding", "");
        long cores = binding.startsWith("explicit:") ? CharMatcher.is(',').countIn(binding) : 0;
        return cores == 0 ? 0 : ProcessorUnit.CORE.cpusIn(cores, ProcessorUnit.thisNode());
    }

    private record Reading(LimitValues limits, Asked asked) {}

    /** Reads the job's limits and its request, and adds the entries that follow from them to the context. */
    private Reading read(
            Map<String, String> env,
            Map<String, String> config,
            GridEngineMaster master,
            Optional<Qstat> listed,
            boolean alone,
            Map<String, String> context) {
        JobId id = identify(env).id();
        int everywhere = Variables.count(env, SLOTS);
        int slots = slots(everywhere, config);
        master.failure().ifPresent(why -> LOG.warn("job {} has no wall limit: {}", id, why));
        String name = config.getOrDefault("pe", "none");
        ParallelEnvironment parallel = slots == 1 || name.equals("none")
                ? ParallelEnvironment.NONE
                : definitions.parallelEnvironment(master, name);
        if (everywhere > slots || !parallel.oneHost()) {
            context.put(Origin.THREADS, "0");
        }
        int factor = parallel.sumsLimits() ? 1 : slots;
        // Grid Engine itself sets each process's RLIMIT_CPU to h_cpu and its address space to h_vmem, times the slots.
        Optional.ofNullable(cpuTime(config, "h_cpu", slots))
                .filter(time -> !time.isUnlimited())
                .ifPresent(time -> context.put(PROCESS_CPU_NANOS, Long.toString(time.nanos())));
        Size vmem = size(config, "h_vmem", master);
        Size rss = size(config, "h_rss", master);
        // Grid Engine writes no h_rss_is_consumable_job, so such a line in the config would be forged. The master is
        // asked instead. A limit that comes from the queue is always for each slot.
        boolean rssOnce = rss != null
                && factor > 1
                && listed.filter(job -> job.claims("h_rss")).isPresent()
                && definitions.isRssForAllSlots(master);
        listed.flatMap(answered -> master.failure())
                .ifPresent(why -> LOG.warn("job {} has its limits read at their highest: {}", id, why));
        LimitValues limits = new LimitValues(
                slots,
                Stream.concat(
                                memory(rss, !parallel.sumsLimits() && !rssOnce),
                                memory(vmem, !parallel.sumsLimits() && isPerSlot(config, "h_vmem")))
                        .min(Comparator.comparing(memory -> memory.total(slots)))
                        .orElse(null),
                null,
                cpuTime(config, "h_cpu", factor),
                // While Grid Engine polls, it sends the soft limit's signal itself.
                settings.get().gridEngine().enforceWallTime() ? cpuTime(config, "s_cpu", factor) : null,
                listed.isPresent() ? wallTime(listed.get(), "h_rt") : Span.UNLIMITED,
                null);
        int summed = parallel.sumsLimits() ? slots : 1;
        Asked.Memory resident = asked(rss, !rssOnce, summed);
        Asked.Memory space = asked(vmem, isPerSlot(config, "h_vmem"), summed);
        // A limit that the job did not ask for is the queue's, and no request can pass a queue's limit.
        Size mostMemory = Stream.of("h_rss", "h_vmem")
                .filter(resource -> listed.filter(job -> !job.claims(resource)).isPresent())
                .flatMap(resource -> Stream.ofNullable(resource.equals("h_rss") ? resident : space))
                .map(memory -> memory.size().times(slots))
                .min(Comparator.naturalOrder())
                .orElse(null);
        Span mostTime = listed.map(job -> lowest("h_rt", job.queueLimits("h_rt")))
                .filter(time -> !time.isUnlimited())
                .orElse(null);
        return new Reading(
                limits,
                new Asked(resident, space, Asked.Cpus.of(slots, alone), new Asked.Most(mostMemory, null, mostTime)));
    }

    /** The request behind a limit in the spool, where {@code size} is the sum for {@code summed} slots. */
    private static Asked.@Nullable Memory asked(@Nullable Size size, boolean perSlot, int summed) {
        return size == null || size.isUnlimited()
                ? null
                : Asked.Memory.of(new Size(size.bytes() / (perSlot ? summed : 1)), perSlot);
    }

    @Override
    public SchedulerExit ending(Map<String, String> env, JobFacts job) {
        return spool(job).map(GridEngineSpool::exit).orElse(SchedulerExit.UNKNOWN);
    }

    @Override
    public Listing listing(JobId nativeId, Map<String, String> context) {
        return context.containsKey(SPOOL) ? Questions.listingByFile(Path.of(context.get(SPOOL))) : Listing.UNKNOWN;
    }

    /** Asks qstat about a suspension. The spool's trace shows one too, but the owner can write to the trace. */
    @Override
    public SchedulerStatus schedulerStatus(JobFacts job, boolean mayBeSuspended) {
        SchedulerStatus bySpool = SchedulerAdapter.super.schedulerStatus(job, mayBeSuspended);
        if (!mayBeSuspended || bySpool.listing() != Listing.LISTED) {
            return bySpool;
        }
        String queues = "*@" + Questions.context(job).getOrDefault(HOST, "*");
        return SchedulerStatus.of(Questions.ask(job, origin -> {
                    String xml = master(job).demand("qstat", "-xml", "-s", "rs", "-q", queues, "-u", job.user());
                    return new Qstat(xml, origin.nativeId()).isSuspended() ? Listing.SUSPENDED : Listing.LISTED;
                })
                .orElse(Listing.UNKNOWN));
    }

    /**
     * Resumes a killed job that was suspended. Grid Engine stops the job's whole process group, including cgwarden's
     * starter. The starter outlives the kill, and would hold the slots for ever.
     */
    @Override
    public void noteKill(JobRecord record, Reruns reruns) {
        JobFacts job = record.facts();
        if (spool(job).filter(GridEngineSpool::hasStoppedProcess).isPresent()) {
            Questions.ask(
                    job,
                    origin -> master(job)
                            .demand(
                                    "qmod",
                                    "-f",
                                    "-usj",
                                    origin.nativeId().text().replace('_', '.')));
        }
    }

    private static Optional<GridEngineSpool> spool(JobFacts job) {
        return Optional.ofNullable(Questions.context(job).get(SPOOL))
                .map(Path::of)
                .map(GridEngineSpool::new);
    }

    private GridEngineMaster master(JobFacts job) {
        return master(spool(job).orElseThrow(), Questions.context(job));
    }

    private GridEngineMaster master(GridEngineSpool spool, Map<String, String> context) {
        Map<String, String> cluster = new HashMap<>(Variables.only(context, List.of(ROOT)));
        cluster.putAll(spool.cluster());
        return new GridEngineMaster(runner, settings.get().gridEngine().binDir(), cluster);
    }

    /**
     * The job's slots on this host. NSLOTS counts all hosts, so it also bounds a host_slots that the owner has forged.
     */
    private static int slots(int everywhere, Map<String, String> config) {
        Integer here = Ints.tryParse(config.getOrDefault("host_slots", ""));
        return Math.max(1, here == null ? everywhere : Math.min(here, everywhere));
    }

    /** Null for a consumable of 0. A job that does not ask for a consumable gets the default, which is usually 0. */
    private static @Nullable Size size(Map<String, String> config, String name, GridEngineMaster master) {
        Size size = GridEngineValues.size(name, config.get(name));
        return Size.ZERO.equals(size) && GridEngineDefinitions.mayBeConsumable(master, name) ? null : size;
    }

    private static Stream<LimitValues.Memory> memory(@Nullable Size size, boolean perSlot) {
        return size == null ? Stream.empty() : Stream.of(new LimitValues.Memory(size, perSlot));
    }

    private static @Nullable Span cpuTime(Map<String, String> config, String name, int slots) {
        Span time = GridEngineValues.time(name, config.get(name));
        return time == null || !isPerSlot(config, name) ? time : time.times(slots);
    }

    private static boolean isPerSlot(Map<String, String> config, String name) {
        return !"1".equals(config.get(name + "_is_consumable_job"));
    }

    /** The lower of the job's limit of that name and its queue's. */
    private static @Nullable Span wallTime(Qstat job, String name) {
        return lowest(name, Stream.concat(job.queueLimits(name), job.requests(name)));
    }

    private static @Nullable Span lowest(String name, Stream<String> times) {
        return times.flatMap(text -> Stream.ofNullable(GridEngineValues.time(name, text)))
                .filter(time -> !time.equals(Span.ZERO))
                .min(Comparator.naturalOrder())
                .orElse(null);
    }
}
