package org.cgwarden.lifecycle;

import com.google.common.collect.Sets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.lifecycle.Job.State;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.RequestId;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.observe.Inspection;
import org.cgwarden.observe.Observer;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;

/** A changeable copy of a {@link Job}, in which one step works out the next job. No draft outlives its step. */
final class Draft implements Observer.Subject {
    /**
     * A signal waits at most this long for the state to be saved. If the agent dies before the save, the next agent
     * finds the reason for the signal again.
     */
    static final Span SAVE_BEFORE_SIGNAL = Span.millis(10);

    final Job before;
    final Snapshot seen;
    final Span now;
    final Observer observer;
    final Set<Mark> marks = EnumSet.noneOf(Mark.class);
    JobFacts facts;
    State state;
    JobTreatment treatment;
    Limits limits;

    @Nullable
    CpuSet cpus;

    @Nullable
    CpuSet strayCpus;

    Home home;
    CpuMeter meter;
    OomLedger oom;
    Suspension suspension;
    IdleLedger idle;

    @Nullable
    Grace grace;

    Map<RequestId, Command> commands;

    @Nullable
    Verdict outcome;

    @Nullable
    Integer exitStatus;

    List<Reason> exceeded;
    List<Warning> warnings;
    Job.@Nullable Ending ending;
    int writes;
    long saved;
    Waits waits;
    StepLedger steps;
    SchedulerQueryState queries;
    Agenda agenda;

    // The fields below hold what this step has found and what it asks for. The next job keeps none of them.
    final Set<Deadline> due = EnumSet.noneOf(Deadline.class);
    final List<Effect> effects = new ArrayList<>();

    @Nullable
    Verdict oomKill;

    Verdicts.@Nullable Claim claim;

    @Nullable
    RuntimeException rejection;

    boolean joining;
    boolean judged;

    private long revision;
    private List<?> lastEssentials;
    private boolean figuresWanted;

    Draft(Job job, Snapshot seen) {
        before = job;
        facts = job.facts();
        this.seen = seen;
        now = seen.now();
        marks.addAll(job.marks());
        state = job.state();
        treatment = job.treatment();
        limits = job.limits();
        cpus = job.cpus();
        strayCpus = job.strayCpus();
        home = job.home();
        meter = job.meter();
        oom = job.oom();
        suspension = job.suspension();
        idle = job.idle();
        grace = job.grace();
        commands = job.commands();
        outcome = job.outcome();
        exitStatus = job.exitStatus();
        exceeded = job.exceeded();
        warnings = job.warnings();
        ending = job.ending();
        writes = job.writes();
        revision = job.revision();
        saved = job.saved();
        waits = job.waits();
        steps = job.steps();
        queries = job.queries();
        agenda = job.agenda();
        observer = new Observer(job.observation(), this, seen);
        lastEssentials = essentials();
    }

    Job toJob() {
        return new Job(
                facts,
                treatment,
                before.startedAt(),
                state,
                Sets.immutableEnumSet(marks),
                limits,
                cpus,
                strayCpus,
                home,
                meter,
                oom,
                suspension,
                idle,
                grace,
                commands,
                outcome,
                exitStatus,
                exceeded,
                warnings,
                ending,
                writes,
                revision,
                saved,
                waits,
                steps,
                queries,
                observer.result(),
                agenda);
    }

    /** The values that a later agent must know. When one changes, the whole state is saved, with the job's figures. */
    private List<?> essentials() {
        return Arrays.asList(
                facts,
                treatment,
                limits,
                cpus,
                home.schedulers(),
                home.generation(),
                home.isBetweenSteps(Span.ZERO),
                oom.knownKills(),
                suspension,
                grace,
                commands,
                outcome,
                exitStatus,
                exceeded,
                warnings,
                ending == null ? null : ending.verdict(),
                ending != null && ending.record() != null,
                state == State.CLOSED && is(Mark.AWAITS_EPILOG),
                state == State.DRAINING && is(Mark.STUCK),
                Sets.intersection(Mark.SAVED, marks).immutableCopy());
    }

    /**
     * Whether the saved state is up to date. If this step has changed something essential, this also asks for a save.
     */
    boolean isSaved() {
        List<?> essentials = essentials();
        if ((figuresWanted || !essentials.equals(lastEssentials)) && keepsState()) {
            revision++;
            want(Task.SAVE);
        }
        lastEssentials = essentials;
        figuresWanted = false;
        return saved == revision;
    }

    /**
     * Whether the job's state may be saved. A stand-in must not overwrite the real job's state, and a deleted state
     * must not come back.
     */
    boolean keepsState() {
        return !is(Mark.STAND_IN)
                && !is(Mark.STATE_DELETED)
                && !agenda.has(Task.DELETE_STATE)
                && state != State.REJECTED;
    }

    @Override
    public void saveFigures() {
        figuresWanted = true;
    }

    @Override
    public boolean isRunning() {
        return state == State.RUNNING;
    }

    boolean isLive() {
        return state.isLive();
    }

    /** Whether this step is the first in which the job runs under this agent. */
    boolean begins() {
        return !before.isRunning() || before.is(Mark.UNCHECKED);
    }

    boolean isAudited() {
        return before.isAudited();
    }

    boolean hasGpus() {
        return before.hasGpus();
    }

    boolean hasScheduler() {
        return facts.origin() != null;
    }

    /** How long the job's last hook keeps a step's cgroups for the agent to read. See {@link Home#hooksWait}. */
    Span hooksWait() {
        return Home.hooksWait(facts);
    }

    boolean sparesProcesses() {
        return ending != null && ending.sparesProcesses(isAudited());
    }

    boolean has(Warning.Kind kind) {
        return Job.has(warnings, kind);
    }

    boolean is(Mark mark) {
        return marks.contains(mark);
    }

    void mark(Mark mark, boolean on) {
        if (on) {
            marks.add(mark);
        } else {
            marks.remove(mark);
        }
    }

    /** The CPUs on which the job's processes may be running. */
    CpuSet reach() {
        if (cpus == null
                || cpus.isEmpty()
                || agenda.has(Task.BIND)
                || !seen.node().confinesCpus()) {
            return seen.node().online();
        }
        return strayCpus == null ? cpus : cpus.union(strayCpus);
    }

    @Override
    public Span age() {
        return now.minus(before.startedAt());
    }

    @Override
    public Span activeTime() {
        return age().minus(suspension.total(now));
    }

    @Override
    public @Nullable Span countedCpu() {
        return before.usage().cpu().total() != null || hasGoodCpuReading() ? meter.used() : null;
    }

    @Override
    public boolean hasEarlierCgroups() {
        return home.hasEarlierCgroups();
    }

    boolean hasGoodCpuReading() {
        return seen.cpu() != null && !meter.doubted();
    }

    @Override
    public @Nullable Long oomKills() {
        return seen.oom() == null || seen.oom().kills() == null ? null : Long.valueOf(oom.total());
    }

    @Override
    public Size memoryLimit() {
        return limits.memory().value();
    }

    @Override
    public boolean maySeekEscapes() {
        // A task can be moved in before the agent knows the scheduler's cgroups, and would then seem to be outside the
        // job.
        return writes == 0
                && !home.isBetweenCgroups()
                && !sparesProcesses()
                && !before.hasLostItsState()
                && !has(Warning.Kind.ESCAPED);
    }

    @Override
    public void inspect(Inspection wanted) {
        want(Task.valueOf(wanted.name()));
    }

    void want(Task task) {
        wantIn(task, Span.ZERO);
    }

    void wantIn(Task task, Span wait) {
        agenda = agenda.want(task, now, now.plus(wait));
    }

    void wantOnce(Task task) {
        if (!agenda.has(task)) {
            want(task);
        }
    }

    void finish(Task task) {
        agenda = agenda.done(task, now);
    }

    void drop(Task... tasks) {
        for (Task task : tasks) {
            agenda = agenda.drop(task);
        }
    }

    /** Puts a question to the job's scheduler, unless one is under way. */
    void ask(Span leastPause) {
        if (!agenda.has(Task.ASK_SCHEDULER)) {
            queries = queries.asked(now, leastPause, facts.key());
            want(Task.ASK_SCHEDULER);
        }
    }

    void lookIn(Deadline deadline, Span wait) {
        agenda = agenda.at(deadline, now.plus(wait));
    }

    /**
     * Puts a warning in the job's record. It replaces any warning of the same kind, so that warnings cannot pile up.
     */
    void warn(Warning warning) {
        if (!has(warning.kind())) {
            logWarning(": {}", warning);
            warnings = Stream.concat(warnings.stream(), Stream.of(warning)).toList();
        } else if (!warnings.contains(warning)) {
            warnings = warnings.stream()
                    .map(old -> old.kind() == warning.kind() ? warning : old)
                    .toList();
        }
    }

    void withdraw(Warning.Kind kind) {
        warnings = warnings.stream().filter(warning -> warning.kind() != kind).toList();
    }

    void log(String format, Object... values) {
        effects.add(new Effect.Log(false, format, List.of(values)));
    }

    void logWarning(String format, Object... values) {
        effects.add(new Effect.Log(true, format, List.of(values)));
    }
}
