package org.cgwarden.scheduler.gridengine;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobId;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Listing;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Scheduler;
import org.cgwarden.model.SchedulerExit;
import org.cgwarden.model.Span;
import org.cgwarden.model.Standing;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.JobName;
import org.cgwarden.scheduler.SchedulerAdapter;
import org.cgwarden.scheduler.Variables;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Grid Engine. All but the wall limit comes from the job's spool directory, with no question to the master. */
public final class GridEngineAdapter implements SchedulerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(GridEngineAdapter.class);

    // Only variables that qsub -v cannot override.
    private static final String JOB = "JOB_ID";
    private static final String TASK = "SGE_TASK_ID";
    private static final String USER = "USER";
    private static final String QUEUE = "QUEUE";
    private static final String SLOTS = "NSLOTS";
    private static final String ROOT = "SGE_ROOT";
    private static final String SPOOL = "SGE_JOB_SPOOL_DIR";

    private static final String PROCESS_CPU_NANOS = "process_cpu_nanos";
    private static final double LONGEST_TICK_SECONDS = 0.01;

    private final Supplier<Settings.Schedulers> settings;
    private final Client.Runner runner;

    public GridEngineAdapter(Supplier<Settings.Schedulers> settings, Client.Runner runner) {
        this.settings = settings;
        this.runner = runner;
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
        LimitValues limits = LimitValues.NONE;
        Refusal objection = null;
        try {
            limits = limits(env, spool, takesOver);
        } catch (Refusal e) {
            if (e.fault() == Refusal.Fault.NODE) {
                throw e;
            }
            objection = e;
        }
        Map<String, String> context = new HashMap<>(Variables.only(env, List.of(SPOOL)));
        Span cpuTime = limits.cpuTime();
        if (cpuTime != null && !cpuTime.isUnlimited()) {
            context.put(PROCESS_CPU_NANOS, Long.toString(cpuTime.nanos()));
        }
        Origin origin = new Origin(Scheduler.GRIDENGINE, id, !takesOver, null, context);
        String user = Variables.required(env, USER);
        return new Allocation(id, spool.attempt(), user, env.get(QUEUE), limits, origin, objection);
    }

    private LimitValues limits(Map<String, String> env, GridEngineSpool spool, boolean takesOver) {
        Map<String, String> config = spool.config();
        int slots = slots(env, config);
        return new LimitValues(
                slots,
                memory(config, slots),
                null,
                cpuTime(config, "h_cpu", slots),
                // While Grid Engine polls, it sends the soft limit's signal itself.
                takesOver ? cpuTime(config, "s_cpu", slots) : null,
                wallTime(env, spool, config),
                null);
    }

    @Override
    public SchedulerExit ending(Map<String, String> env, JobFacts job) {
        return spool(job)
                .map(spool -> {
                    Map<String, String> usage = spool.usage();
                    Integer status = Ints.tryParse(usage.getOrDefault("exit_status", ""));
                    boolean signalled = !usage.getOrDefault("signal", "0").equals("0");
                    return new SchedulerExit(spool.killWasOrdered(), null, status, signalled);
                })
                .orElse(SchedulerExit.UNKNOWN);
    }

    @Override
    public Standing standing(JobFacts job, boolean mayBeSuspended) {
        return Standing.of(spool(job).map(GridEngineSpool::listing).orElse(Listing.UNKNOWN));
    }

    /**
     * h_cpu is also each process's RLIMIT_CPU, which the kernel checks against a count of the ticks that found the
     * process running. On a shared CPU that count strays from the true time by about its square root.
     */
    @Override
    public boolean mayHaveKilledAt(Span used, Span limit, JobFacts job) {
        Origin origin = job.origin();
        double stray = 4 * Math.sqrt(limit.toSeconds() * LONGEST_TICK_SECONDS);
        return origin != null
                && Long.toString(limit.nanos()).equals(origin.context().get(PROCESS_CPU_NANOS))
                && used.toSeconds() >= limit.toSeconds() - stray;
    }

    private static Optional<GridEngineSpool> spool(JobFacts job) {
        return Optional.ofNullable(job.origin())
                .map(origin -> origin.context().get(SPOOL))
                .map(directory -> new GridEngineSpool(Path.of(directory)));
    }

    /** NSLOTS counts every host. It also bounds a host_slots that the owner added to a config that had none. */
    private static int slots(Map<String, String> env, Map<String, String> config) {
        int everywhere = Ints.saturatedCast(Long.parseLong(Variables.number(env, SLOTS)));
        Integer here = Ints.tryParse(config.getOrDefault("host_slots", ""));
        return Math.max(1, here == null ? everywhere : Math.min(here, everywhere));
    }

    private static LimitValues.@Nullable Memory memory(Map<String, String> config, int slots) {
        return Stream.of("h_rss", "h_vmem")
                .flatMap(name -> Stream.ofNullable(GridEngineValues.size(name, config.get(name)))
                        .map(size -> new LimitValues.Memory(size, isPerSlot(config, name))))
                .min(Comparator.comparing(memory -> memory.total(slots)))
                .orElse(null);
    }

    private static @Nullable Span cpuTime(Map<String, String> config, String name, int slots) {
        Span time = GridEngineValues.time(name, config.get(name));
        return time == null || !isPerSlot(config, name) ? time : time.times(slots);
    }

    /** Grid Engine writes no such flag for h_rss, so one found there would be the owner's. */
    private static boolean isPerSlot(Map<String, String> config, String name) {
        return name.equals("h_rss") || !"1".equals(config.get(name + "_is_consumable_job"));
    }

    /** The lower of the job's h_rt and its queue's. A silent master costs the job this limit alone. */
    private @Nullable Span wallTime(Map<String, String> env, GridEngineSpool spool, Map<String, String> config) {
        Map<String, String> cluster = new HashMap<>(Variables.only(env, List.of(ROOT)));
        cluster.putAll(spool.cluster());
        String qstat = Client.locate(settings.get().gridEngine().binDir(), "qstat");
        String queue = Variables.required(env, QUEUE) + "@" + config.getOrDefault("host", "*");
        String user = Variables.required(env, USER);
        String xml;
        try {
            xml = runner.run(List.of(qstat, "-xml", "-r", "-s", "rs", "-F", "h_rt", "-q", queue, "-u", user), cluster)
                    .succeeded()
                    .output();
        } catch (Refusal e) {
            LOG.warn("job {} has no wall limit: {}", identify(env).id(), e.getMessage());
            return Span.UNLIMITED;
        }
        // Not a parser, which a control character in any job's name would stop. Owners' text cannot hold a "<".
        String marker = "<JB_job_number>" + env.get(JOB) + "</JB_job_number>";
        Stream<String> requests = Splitter.on("<job_list")
                .splitToStream(xml)
                .filter(job -> job.contains(marker))
                .flatMap(job -> values("hard_request", job));
        return Stream.concat(values("resource", xml), requests)
                .flatMap(text -> Stream.ofNullable(GridEngineValues.time("h_rt", text)))
                .filter(time -> !time.equals(Span.ZERO))
                .min(Comparator.naturalOrder())
                .orElse(null);
    }

    private static Stream<String> values(String element, String xml) {
        return Pattern.compile("<" + element + " name=\"h_rt\"[^>]*>([^<]*)<")
                .matcher(xml)
                .results()
                .map(found -> found.group(1));
    }
}
