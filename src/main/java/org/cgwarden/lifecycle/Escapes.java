package org.cgwarden.lifecycle;

import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.model.Span;
import org.cgwarden.model.Warning;

/** Notices that a process has left a job's cgroups. That earns a warning, and never a verdict. */
final class Escapes {

    /** A join that an earlier agent had begun is sent again, or given up, within this time. */
    private static final Span JOINS_SETTLE = Span.seconds(25);

    /** A command's own count includes its moments before it joined, and is rounded to ticks. */
    private static final Span SLACK = Span.millis(100);

    private Escapes() {}

    /** After the step's readings, and before its verdict. */
    static void take(Draft job, Event event) {
        if (event instanceof Event.RollCalled call) {
            // A process that was attached during the call has brought older children, which were never inside.
            boolean disturbed = job.roll.attachedAt().exceeds(job.agenda.since(Task.ROLL_CALL));
            job.agenda = job.agenda.done(Task.ROLL_CALL, job.now);
            warnIf(job, call.missing() && !disturbed);
        } else if (event instanceof Event.Joined joined) {
            job.roll = joined.failed() ? job.roll.with(Stream.empty()) : job.roll;
            job.roll = job.changes == 1 && job.roll.attachedAt().isUnlimited() ? job.roll.attached(job.now) : job.roll;
        } else if (event instanceof Event.Adopted) {
            job.roll = new Roll(List.of(), job.now, job.now.plus(JOINS_SETTLE), 0)
                    .with(job.commands.values().stream().flatMap(command -> Stream.ofNullable(command.child())));
        } else if (event instanceof Event.Exited report) {
            warnIf(job, usedMoreThanWasCounted(job, report));
            Command command = job.commands.get(report.request());
            job.roll = job.roll.with(job.roll.joined().stream()
                    .filter(process -> command == null || !process.equals(command.child()) || job.seen.runs(process)));
        }
    }

    /** For a process that has been admitted. */
    static void enrol(Draft job, Event.Join join) {
        if (join.process() != null) {
            job.roll = job.roll.with(Stream.concat(Stream.of(join.process()), job.roll.joined().stream()));
            job.roll = join.command() == null ? job.roll.attached(Span.UNLIMITED) : job.roll;
        }
    }

    private static boolean usedMoreThanWasCounted(Draft job, Event.Exited report) {
        Command command = job.commands.get(report.request());
        Span counted = job.meter.used();
        return command != null
                && command.child() != null
                && report.exit().began()
                && job.seen.cpu() != null
                && !job.meter.doubted()
                && job.foreign.directories().isEmpty()
                && report.exit()
                        .cpu()
                        .exceeds(counted.plus(counted.dividedBy(20)).plus(SLACK));
    }

    /** With a sample; for a job that sleeps, only when it is {@code due}. A process that is joining just now is not inside yet, and a list of processes may be a little old. */
    static void callRoll(Draft job, boolean hasRun, boolean due) {
        job.roll = job.roll.searching(hasRun ? 2 : job.roll.searches() - 1);
        boolean anyone = (due && !job.roll.joined().isEmpty()) || job.roll.searches() > 0;
        if (anyone
                && job.changes == 0
                && !job.warnings.contains(Warning.ESCAPED)
                && job.now.exceeds(job.roll.notBefore())) {
            job.want(Task.ROLL_CALL);
        }
    }

    /** For a job that has been emptied, once: what has left it has outlived it. */
    static void callLastRoll(Draft job) {
        if (!job.roll.joined().isEmpty() && job.now.exceeds(job.roll.notBefore()) && isHeld(job)) {
            job.roll = new Roll(job.roll.joined(), job.roll.attachedAt(), Span.UNLIMITED, 0);
            job.want(Task.ROLL_CALL);
        }
    }

    private static boolean isHeld(Draft job) {
        return job.isRunning()
                || (job.state == Job.State.DRAINING && !job.toJob().sparesProcesses());
    }

    private static void warnIf(Draft job, boolean escaped) {
        if (escaped && isHeld(job) && !job.seen.isRemoved()) {
            job.warn(Warning.ESCAPED);
        }
    }
}
