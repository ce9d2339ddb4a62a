package org.cgwarden.lifecycle;

import org.cgwarden.model.JobRecord;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.Span;

/** Notices that a process has left a running job's cgroups. That earns a warning, and never a verdict. */
final class Escapes {
private static final String WARNING = JobRecord.UNCOUNTED + "left its cgroups, and was then neither limited nor counted";

/** A join that an earlier agent had begun is sent again, or given up, within this time. */
private static final Span JOINS_SETTLE = Span.seconds(25);

/** A command's own count includes its moments before it joined, and is rounded to ticks. */
private static final Span SLACK = Span.millis(100);

private Escapes() {}

/** After the step's readings, and before its verdict. */
static void take(Draft job, Event event) {
if (event instanceof Event.RollCalled call) {
job.agenda = job.agenda.done(Task.ROLL_CALL, job.now);
warnIf(job, call.missing());
} else if (event instanceof Event.Join join && join.process() != null) {
job.roll = job.roll.with(join.process());
job.roll = join.command() == null ? new Roll(job.roll.joined(), Span.UNLIMITED) : job.roll;
} else if (event instanceof Event.Joined joined) {
boolean attached = job.changes == 1 && job.roll.attachedAt().isUnlimited();
job.roll = new Roll(joined.failed() ? List.of() : job.roll.joined(), attached ? job.now : job.roll.attachedAt());
} else if (event instanceof Event.Adopted) {
job.roll = new Roll(List.of(), job.now);
} else if (event instanceof Event.Exited report) {
Command command = job.commands.get(report.request());
boolean counted = command != null && command.child() != null && job.seen.cpu() != null && !job.meter.doubted() && job.foreign.directories().isEmpty();
warnIf(job, counted && report.exit().cpu().exceeds(job.meter.used().plus(job.meter.used().dividedBy(20)).plus(SLACK)));
}
}

/** With a sample. A process that is joining just now is not inside yet. */
static void callRoll(Draft job) {
if (job.changes == 0 && !job.warnings.contains(WARNING)) {
if (job.roll.joined().isEmpty() && job.now.exceeds(job.roll.attachedAt().plus(JOINS_SETTLE))) {
job.commands.values().stream().map(Command::child).filter(Objects::nonNull).forEach(child -> job.roll = job.roll.with(child));
}
job.want(Task.ROLL_CALL);
}
}

private static void warnIf(Draft job, boolean escaped) {
if (escaped && job.isRunning() && !job.seen.isRemoved()) {
job.warn(WARNING);
}
}
}
