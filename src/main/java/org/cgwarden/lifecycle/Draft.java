package org.cgwarden.lifecycle;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Sets;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.lifecycle.Job.State;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Conduct;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Limits;
import org.cgwarden.model.Reason;
import org.cgwarden.model.RequestId;
import org.cgwarden.model.Span;
import org.cgwarden.model.Usage;
import org.cgwarden.model.Verdict;
import org.cgwarden.model.Warning;
import org.jspecify.annotations.Nullable;

/** The next {@link Job}, while one step works it out. It never leaves that step. */
final class Draft {
    final Job before;
    final Snapshot seen;
    final Span now;
    final List<Effect> effects = new ArrayList<>();
    final Set<Mark> marks = EnumSet.noneOf(Mark.class);
    State state;
    Conduct conduct;
    Limits limits;

    @Nullable
    CpuSet cpus;

    @Nullable
    CpuSet strayCpus;

    CgroupPaths foreign;
    Usage usage;
    CpuMeter meter;
    Span cpuBefore;
    OomLedger oom;
    Suspension suspension;
    Map<RequestId, Command> commands;

    @Nullable
    Verdict outcome;

    @Nullable
    Integer exitStatus;

    Set<Reason> exceeded;
    Set<Warning> warnings;
    Job.@Nullable Ending ending;
    int changes;
    long revision;
    long saved;
    Pace pace;
    Inquiry inquiry;
    Witness witness;
    Roll roll;
    Agenda agenda;

    Draft(Job job, Snapshot seen) {
        before = job;
        this.seen = seen;
        now = seen.now();
        marks.addAll(job.marks());
        state = job.state();
        conduct = job.conduct();
        limits = job.limits();
        cpus = job.cpus();
        strayCpus = job.strayCpus();
        foreign = job.foreign();
        usage = job.usage();
        meter = job.meter();
        cpuBefore = job.cpuBefore();
        oom = job.oom();
        suspension = job.suspension();
        commands = job.commands();
        outcome = job.outcome();
        exitStatus = job.exitStatus();
        exceeded = job.exceeded();
        warnings = job.warnings();
        ending = job.ending();
        changes = job.changes();
        revision = job.revision();
        saved = job.saved();
        pace = job.pace();
        inquiry = job.inquiry();
        witness = job.witness();
        roll = job.roll();
        agenda = job.agenda();
    }

    Job toJob() {
        return new Job(
                before.facts(),
                conduct,
                before.startedAt(),
                state,
                Sets.immutableEnumSet(marks),
                limits,
                cpus,
                strayCpus,
                foreign,
                usage,
                meter,
                cpuBefore,
                oom,
                suspension,
                commands,
                outcome,
                exitStatus,
                exceeded,
                warnings,
                ending,
                changes,
                revision,
                saved,
                pace,
                inquiry,
                witness,
                roll,
                agenda);
    }

    boolean isRunning() {
        return state == State.RUNNING;
    }

    boolean is(Mark mark) {
        return marks.contains(mark);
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

    void want(Task task) {
        agenda = agenda.want(task, now, now);
    }

    boolean hasScheduler() {
        return before.facts().origin() != null;
    }

    /** Puts a question to its scheduler, unless one is under way. */
    void ask(Span leastPause) {
        if (!agenda.has(Task.ASK_SCHEDULER)) {
            inquiry = inquiry.asked(now, leastPause, before.facts().key());
            want(Task.ASK_SCHEDULER);
        }
    }

    void drop(Task... tasks) {
        for (Task task : tasks) {
            agenda = agenda.drop(task);
        }
    }

    void lookIn(Deadline deadline, Span wait) {
        agenda = agenda.at(deadline, now.plus(wait));
    }

    /** Notes a change that a later agent must know of. */
    void save() {
        if (!isRunning() || !is(Mark.SALVAGED)) {
            revision++;
            want(Task.SAVE);
        }
    }

    /** Puts a warning in the job's record. */
    void warn(Warning warning) {
        if (!warnings.contains(warning)) {
            warnings = ImmutableSet.<Warning>builder()
                    .addAll(warnings)
                    .add(warning)
                    .build();
            logWarning(": {}", warning);
            save();
        }
    }

    void log(String format, Object... values) {
        effects.add(new Effect.Log(false, format, List.of(values)));
    }

    void logWarning(String format, Object... values) {
        effects.add(new Effect.Log(true, format, List.of(values)));
    }
}
