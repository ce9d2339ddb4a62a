package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.cgroup.StepWatch;
import org.cgwarden.lifecycle.Effect;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Grace;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.lifecycle.Suspension;
import org.cgwarden.lifecycle.Task;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.host.Recipients;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobKind;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.usage.Activity;
import org.cgwarden.model.usage.BusyThreads;
import org.cgwarden.model.usage.Census;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.observe.Inspection;
import org.cgwarden.report.IdleText;
import org.cgwarden.report.OwnerText;
import org.cgwarden.report.layout.Lines;
import org.cgwarden.scheduler.SchedulerAdapter;
import org.cgwarden.scheduler.Schedulers;
import org.cgwarden.state.JobStateStore;
import org.cgwarden.supervisor.Platform.Pool;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Does what a step has asked for, and turns each result or failure into an event. It decides nothing. */
@Singleton
public final class EffectRunner {
    private static final Logger LOG = LoggerFactory.getLogger(EffectRunner.class);

    /** If a step's processes have used more CPU time than this before they are counted, the job's total is unknown. */
    private static final Span UNCOUNTED_AT_MOST = Span.millis(250);

    private static final Span SHOWS_ITS_KIND = Span.seconds(10);

    private final Platform platform;
    private final Kernel kernel;
    private final JobStateStore store;
    private final RecordSink records;
    private final Schedulers schedulers;

    /** Jobs that were taken over, whose records the history has not been searched for. */
    private final Set<JobKey> unsearched = ConcurrentHashMap.newKeySet();

    private final Map<JobKey, JobRecord> found = new ConcurrentHashMap<>();

    @Inject
    public EffectRunner(
            Platform platform, Kernel kernel, JobStateStore store, RecordSink records, Schedulers schedulers) {
        this.platform = platform;
        this.kernel = kernel;
        this.store = store;
        this.records = records;
        this.schedulers = schedulers;
    }

    void takenOver(JobKey key) {
        unsearched.add(key);
    }

    void forget(JobKey key) {
        unsearched.remove(key);
        found.remove(key);
    }

    /** {@code job} is as the step left it. */
    void run(Effect effect, Job job, JobEntry entry, Consumer<Event> result) {
        JobCgroup cgroup = entry.reader.cgroup();
        if (effect instanceof Effect.Begin begin) {
            Task task = begin.task();
            Span now = platform.now();
            platform.offload(poolOf(task, job), () -> perform(task, job, cgroup, entry.reader, now), result, cause -> {
                entry.freezeFailure = task == Task.FREEZE ? cause : entry.freezeFailure;
                result.accept(new Event.Failed(task, cause));
            });
            OomWatch watch = entry.reader.watch();
            if ((task == Task.CENSUS || task == Task.SURVEY)
                    && job.isRunning()
                    && watch != null
                    && watch.lacksWarning()) {
                platform.offload(Pool.CGROUPS, Executors.callable(watch::askForWarning), asked -> {}, failure -> {});
            }
        } else if (effect instanceof Effect.WatchCpu order) {
            entry.cpuTimer.watch(order, cgroup);

        } else if (effect instanceof Effect.TellStuck) {
            records.stuck(job.record(platform.now()));
        } else if (effect instanceof Effect.TellIdle) {
            JobRecord now = job.record(platform.now());
            records.idle(now);
            Supplier<String> line = () -> "cgwarden: job " + job.facts().id() + ": "
                    + IdleText.warning(now).orElse("it is idle");
            tell(job, cgroup, () -> Lines.wrapped(line.get()));
            if (job.facts().context(Origin.ALLOCATION).isPresent()) {
                platform.offload(
                        Pool.NOTES,
                        Executors.callable(() -> adapterOf(job).tellOwner(job.facts(), line.get())),
                        told -> {},
                        failure -> {});
            }
        } else if (effect instanceof Effect.TellLoss loss) {
            JobRecord now = job.record(platform.now());
            tell(job, cgroup, () -> OwnerText.lostProcess(now, loss.cause()));
        } else if (effect instanceof Effect.Log line) {
            LOG.atLevel(line.warning() ? Level.WARN : Level.INFO)
                    .log(job + line.format(), line.values().toArray());
        }
    }

    private void tell(Job job, JobCgroup cgroup, Supplier<String> text) {
        platform.offload(
                Pool.SURVEYS,
                Executors.callable(() -> cgroup.tell(job.facts().uid(), Lines.forLocale("C", text.get()))),
                told -> {},
                failure -> {});
    }

    private static Pool poolOf(Task task, Job job) {
        return switch (task) {
            case CREATE, BIND, FIND_STEPS, FREEZE, FIND_ESCAPES, REMOVE_CGROUPS -> Pool.CGROUPS;
            case CENSUS -> Pool.CENSUSES;
            case SURVEY, PROBE -> Pool.SURVEYS;
            case READ_GPUS -> Pool.GPUS;
            case SAVE, DELETE_STATE -> Pool.STATE;
            case SAVE_SPARE -> Pool.SPARE_STATE;
            case SIGNAL_SOFT_LIMIT, SEND_OWNERS_SIGNAL, SEND_SCHEDULERS_SIGNAL, BEGIN_GRACE -> Pool.KILLS;
            case EMPTY -> job.sparesProcesses() ? Pool.EVICTIONS : Pool.KILLS;
            case APPEND -> Pool.HISTORY;
            case ANNOUNCE -> Pool.LOGS;
            case ASK_SCHEDULER -> Pool.QUESTIONS;
            case TELL_SCHEDULER -> Pool.NOTES;
        };
    }

    /** On a worker. */
    private Event perform(Task task, Job job, JobCgroup cgroup, JobReader reader, Span now) throws IOException {
        switch (task) {
            case CREATE -> create(job, cgroup, reader);
            case SAVE, SAVE_SPARE -> store.save(job.toState(kernel.bootId(), now), task == Task.SAVE_SPARE);
            case BIND -> bind(job, cgroup);
            case FIND_STEPS -> {
                return findSteps(job, Objects.requireNonNull(reader.steps()));
            }
            case FREEZE -> cgroup.freeze(job.suspension().kind() == Suspension.Kind.FROZEN);
            case SIGNAL_SOFT_LIMIT -> cgroup.signal(Signal.XCPU);
            case SEND_OWNERS_SIGNAL, SEND_SCHEDULERS_SIGNAL ->
                job.treatment()
                        .signal(task == Task.SEND_OWNERS_SIGNAL)
                        .ifPresent(early -> cgroup.signal(early.signal(), early.recipients()));
            case BEGIN_GRACE -> beginGrace(Objects.requireNonNull(job.grace()), cgroup);
            case EMPTY -> empty(job, cgroup);
            case ANNOUNCE -> records.announce(withMessage(job.record(now)));
            case TELL_SCHEDULER ->
                adapterOf(job)
                        .noteKill(withMessage(job.record(now)), job.treatment().reruns());
            case DELETE_STATE -> store.delete(job.facts().key());
            // The child of a run enters by itself, and may do so after its job was let go.
            case REMOVE_CGROUPS ->
                require(cgroup.remove() || (job.sparesProcesses() && cgroup.evict(any -> true) && cgroup.remove()));
            default -> {
                return find(task, job, cgroup, now);
            }
        }
        return new Event.Done(task, job.revision());
    }

    /** The tasks that bring a result. */
    private Event find(Task task, Job job, JobCgroup cgroup, Span now) throws IOException {
        return switch (task) {
            case APPEND -> {
                cgroup.markEnded();
                yield append(job, withMessage(job.record(now)));
            }
            case CENSUS, SURVEY -> new Event.Inspected(task, census(job, cgroup, task == Task.SURVEY, now));
            case PROBE -> new Event.Probed(activity(cgroup), now);
            case FIND_ESCAPES ->
                new Event.Inspected(
                        task,
                        new Inspection.Escapes(
                                job.writes() == 0
                                        && kernel.hasLost(
                                                cgroup, job.observation().joined()),
                                now));
            case READ_GPUS ->
                new Event.Inspected(
                        task,
                        new Inspection.GpuReadings(kernel.readGpus(job.usage().gpus())));
            case ASK_SCHEDULER ->
                new Event.Answered(
                        adapterOf(job)
                                .schedulerStatus(
                                        job.facts(),
                                        job.queries().doubt()
                                                || job.suspension().isOn()),
                        true);
            default -> throw new IllegalArgumentException(task.name());
        };
    }

    private void create(Job job, JobCgroup cgroup, JobReader reader) {

        try {
            cgroup.create(job.kernelsVictims());
        } catch (SystemError failed) {
            if (!failed.isGone()) {
                throw failed;
            }
            kernel.remakeSubtree();
            cgroup.create(job.kernelsVictims());
        }
        bind(job, cgroup);
        cgroup.weigh(job.facts().slots());
        Limits limits = job.limits();
        if (!job.isAudited() && limits.memory().isSet()) {
            cgroup.limitMemory(limits.memory().value(), limits.swap().value());
        }
        if (!job.isAudited() && limits.pids().isSet()) {
            cgroup.limitPids(limits.pids().value());
        }
        Gpus gpus = job.usage().gpus();
        List<Gpu> denied = kernel.gpus().stream()
                .filter(gpu -> gpus.confined() && !gpus.holds(gpu))
                .toList();
        if (!denied.isEmpty()) {
            cgroup.deny(denied);
        }
        reader.listenFromTheStart();
    }

    private Event findSteps(Job job, StepWatch steps) {
        Event.StepsFound found = steps.inspect();
        if (found.where().directories().isEmpty()) {
            return found;
        }
        JobCgroup cgroup = kernel.cgroupOf(CgroupName.of(job.facts()), found.where());
        if (job.isRunning()) {
            return found.orLate(cgroup.adopt().exceeds(UNCOUNTED_AT_MOST));
        }
        cgroup.killAll();
        return found;
    }

    private static void empty(Job job, JobCgroup cgroup) {
        try {
            if (job.hasUnnamedChild()) {
                cgroup.shutGate();
            }
        } finally {
            require(job.sparesProcesses() ? cgroup.evict(any -> true) : cgroup.kill());
        }
    }

    private static void beginGrace(Grace grace, JobCgroup cgroup) {
        if (grace.verdict().reason() == Reason.WALL_TIME_LIMIT) {
            cgroup.signal(Signal.CONT, Recipients.ALL);
            cgroup.signal(Signal.TERM, Recipients.ALL);
        } else {
            cgroup.killAllButWrapper();
        }
    }

    private static @Nullable Activity activity(JobCgroup cgroup) {
        try {
            return cgroup.activity();
        } catch (SystemError failed) {
            return null;
        }
    }

    /** A census that fails is not tried again, because the next sample takes another. */
    private static Inspection.Processes census(Job job, JobCgroup cgroup, boolean thorough, Span now) {
        try {
            BusyThreads busy = thorough && job.observation().sampling().busy() ? cgroup.busyThreads() : null;
            // A job shows its kind as its first process starts. That is soon after a process has joined it.
            boolean identify = job.isRunning()
                    && job.waits().activeAt().plus(SHOWS_ITS_KIND).exceeds(now);
            Census census = cgroup.census(thorough, identify);
            if (job.treatment().kind() == JobKind.SCRIPT && census.first().kind() != JobKind.SCRIPT) {
                cgroup.chooseVictims(OnOom.PROCESS);
            }
            return new Inspection.Processes(census, busy);
        } catch (SystemError failed) {
            return new Inspection.Processes(Census.NONE, null);
        }
    }

    private void bind(Job job, JobCgroup cgroup) {
        if (job.cpus() != null) {
            cgroup.bind(job.cpus(), kernel.machine().memoryNodesFor(job.cpus()));
        }
        if (job.is(Job.Mark.SCATTERED)) {
            cgroup.gather();
        }
    }

    /** One pass over the history serves all the jobs that were taken over. */
    private Event append(Job job, JobRecord record) throws IOException {
        JobKey key = job.facts().key();
        if (job.is(Job.Mark.MAY_BE_RECORDED) && unsearched.contains(key)) {
            Set<JobKey> keys = Set.copyOf(unsearched);
            found.putAll(records.find(keys));
            unsearched.removeAll(keys);
        }
        JobRecord earlier = found.get(key);
        if (earlier == null) {
            records.append(record);
        }
        return new Event.Appended(earlier == null ? record : earlier, earlier != null);
    }

    /** Adds the owner's text to the record of a job that has ended or is stuck. Not for the event thread. */
    static JobRecord withMessage(JobRecord record) {
        return record.phase() == Phase.RUNNING || record.message() != null
                ? record
                : record.withMessage(OwnerText.message(record));
    }

    private SchedulerAdapter adapterOf(Job job) {
        return schedulers.of(Objects.requireNonNull(job.facts().origin()).scheduler());
    }

    private static void require(boolean empty) {
        if (!empty) {
            throw new SystemError("a process is still there", SystemError.EBUSY);
        }
    }
}
