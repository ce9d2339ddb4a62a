package org.cgwarden.scheduler.pbs;

import com.google.common.primitives.Doubles;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.Detail;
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
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.model.scheduling.Spread;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.JobName;
import org.cgwarden.scheduler.Questions;
import org.cgwarden.scheduler.SchedulerAdapter;
import org.cgwarden.scheduler.Variables;
import org.jspecify.annotations.Nullable;

/**
 * The adapter for OpenPBS. Its variables come from conf/pbs/hook.py, which takes them from the job's attributes.
 *
 * @param marks the directory of the hooks' marks
 */
public record PbsAdapter(Path marks) implements SchedulerAdapter {
    private static final String JOB = "PBS_JOBID";
    private static final String SERVER = "PBS_SERVER";
    private static final String RUN = "PBS_RUN_VERSION";
    private static final String USER = "USER";
    private static final String QUEUE = "PBS_QUEUE";
    private static final String NAME = "PBS_JOBNAME";
    private static final String ACCOUNT = "PBS_ACCOUNT";
    private static final String PROJECT = "PBS_PROJECT";
    private static final String HOST = "PBS_HOST";
    private static final String HOSTS = "PBS_HOSTS";
    private static final String HOST_COUNT = "PBS_HOST_COUNT";
    private static final String CHUNKS = "PBS_CHUNKS";
    private static final String PLACE = "PBS_PLACE";
    private static final String CPU_TIME = "PBS_CPUT";
    private static final String WALL_TIME = "PBS_WALLTIME";
    private static final String STATUS = "PBS_EXIT_STATUS";
    private static final String DELETED = "PBS_DELETED";
    private static final String HOME = "PBS_MOM_HOME";

    private static final Pattern ID = Pattern.compile("([0-9]{1,18})(?:\\[([0-9]{1,18})])?(?:\\.([\\w-]+)[\\w.-]*)?");
    private static final String NO_PROJECT = "_pbs_project_default";

    /** PBS adds this to the signal that ended a job's shell. */
    private static final int SIGNALLED = 256;

    @Override
    public List<String> variables() {
        return List.of(
                JOB,
                SERVER,
                RUN,
                USER,
                QUEUE,
                NAME,
                ACCOUNT,
                PROJECT,
                HOST,
                HOSTS,
                HOST_COUNT,
                CHUNKS,
                PLACE,
                CPU_TIME,
                WALL_TIME,
                STATUS,
                DELETED);
    }

    @Override
    public List<String> rootsVariables() {
        return List.of(HOME);
    }

    @Override
    public boolean startsJobs(String program) {
        return program.equals("pbs_mom");
    }

    /** The id of a job from another server keeps that server's name, because its number may be in use here too. */
    @Override
    public JobName identify(Map<String, String> env) {
        String text = Variables.required(env, JOB);
        Matcher id = ID.matcher(text);
        if (!id.matches()) {
            throw Refusal.ofRequest(JOB + " is " + Text.quote(text) + ", not a job's id: leave it to the hook");
        }
        String server = env.getOrDefault(SERVER, "").replaceFirst("[.:].*", "");
        boolean foreign = id.group(3) != null && !server.isEmpty() && !server.equalsIgnoreCase(id.group(3));
        return new JobName(
                new JobId(id.group(1)
                        + (foreign ? "." + id.group(3) : "")
                        + (id.group(2) == null ? "" : "_" + id.group(2))),
                env.containsKey(RUN) ? new Attempt(Variables.number(env, RUN)) : null);
    }

    @Override
    public Allocation describe(Map<String, String> env) {
        JobName name = identify(env);
        if (!env.containsKey(CHUNKS)) {
            throw Refusal.ofNode("this host is not among the job's, as " + CHUNKS
                    + " is not set: give it the name that OpenPBS uses");
        }
        PbsShare share = new PbsShare(env.get(CHUNKS));
        String host = Variables.required(env, HOST);
        int hosts = Variables.count(env, HOST_COUNT);
        Map<String, String> context = new HashMap<>(Variables.only(env, List.of(JOB, HOME)));
        if (hosts > 1 || share.hasSeveralChunks()) {
            context.put(Origin.THREADS, "0");
        }
        // PBS also sets each process's RLIMIT_CPU to cput. A later qalter of cput does not reach the agent.
        Span cpuTime = cpuTime(env);
        if (cpuTime != null) {
            context.put(PROCESS_CPU_NANOS, Long.toString(cpuTime.nanos()));
        }
        LimitValues limits = new LimitValues(
                share.slots(),
                share.memory().equals(Size.ZERO) ? null : new LimitValues.Memory(share.memory(), false),
                null,
                cpuTime,
                null,
                time(env, WALL_TIME),
                null);
        Spread spread = hosts > 1 ? Spread.of(host, hosts, new HostList(Variables.required(env, HOSTS))) : null;
        String project = NO_PROJECT.equals(env.get(PROJECT)) ? null : env.get(PROJECT);
        boolean alone = share.fills(host, env.getOrDefault(PLACE, ""));
        Asked asked = new Asked(
                limits.memory() == null ? null : Asked.Memory.of(share.memory(), false),
                null,
                Asked.Cpus.of(share.slots(), alone),
                Asked.Most.UNKNOWN);
        return new Allocation(
                name.id(),
                name.attempt(),
                Variables.required(env, USER),
                env.get(QUEUE),
                new Labels(env.get(NAME), env.getOrDefault(ACCOUNT, project), null),
                limits.withGpus(share.gpus() == 0 ? null : share.gpus()),
                new Origin(Scheduler.PBS, name.id(), true, spread, asked, context),
                null,
                List.of(),
                Set.of(),
                alone ? Integer.MAX_VALUE : 0,
                null);
    }

    /**
     * {@code cput} limits all hosts together, so it also bounds this host. The MoM multiplies CPU time by $cputmult
     * before it checks the limit.
     */
    private static @Nullable Span cpuTime(Map<String, String> env) {
        Span limit = time(env, CPU_TIME);
        String home = env.get(HOME);
        if (limit == null || home == null) {
            return limit;
        }
        Double factor = Doubles.tryParse(
                PbsReview.settings(Path.of(home, "mom_priv/config")).getOrDefault("$cputmult", ""));
        return factor == null || !(factor > 0) ? limit : new Span((long) Math.ceil(limit.nanos() / factor));
    }

    private static @Nullable Span time(Map<String, String> env, String name) {
        Long seconds = Longs.tryParse(env.getOrDefault(name, ""));
        return seconds == null || seconds < 1 ? null : Span.seconds(seconds);
    }

    @Override
    public SchedulerExit ending(Map<String, String> env, JobFacts job) {
        // qalter may have changed the wall limit.
        return exit(env).with(new SchedulerStatus(Listing.UNKNOWN, null, time(env, WALL_TIME)));
    }

    /** Only the job's first host is told the exit status, or hears of a deletion or a rerun. */
    private static SchedulerExit exit(Map<String, String> env) {
        Integer status = Ints.tryParse(env.getOrDefault(STATUS, ""));
        if (status != null && status < 0) {
            return SchedulerExit.UNKNOWN.causedByScheduler(cause(status));
        }
        SchedulerExit own = status == null
                ? SchedulerExit.UNKNOWN
                : SchedulerExit.ofWaitStatus(status < SIGNALLED ? status << 8 : status - SIGNALLED);
        return env.containsKey(DELETED) ? own.causedByScheduler(Detail.of("it was deleted")) : own;
    }

    /** Explains PBS's own exit statuses, which are negative. */
    private static Detail cause(int status) {
        return switch (status) {
            case -11, -18 -> Detail.of("it was requeued");
            case -14, -20 -> Detail.of("one of its nodes failed");
            case -24, -25 -> Detail.of("it used more CPUs than its ncpus");
            case -26 -> Detail.of("it used more than its vmem");
            case -27 -> Detail.of("it used more than its mem");
            case -28 -> Detail.of("it used more than its cput");
            case -29 -> Detail.TIMED_OUT;
            default -> Detail.of("OpenPBS gave it the status " + status);
        };
    }

    /** The MoM keeps a file for each of its jobs, and cgwarden's hook keeps a mark for each suspended job. */
    @Override
    public Listing listing(JobId nativeId, Map<String, String> context) {
        String id = context.get(JOB);
        String home = context.get(HOME);
        if (id == null || home == null) {
            return Listing.UNKNOWN;
        }
        Listing byMom = Questions.listingByFile(Path.of(home, "mom_priv/jobs", id + ".JB"));
        return byMom == Listing.LISTED && Files.exists(marks.resolve("pbs-" + id + ".suspended"))
                ? Listing.SUSPENDED
                : byMom;
    }
}
