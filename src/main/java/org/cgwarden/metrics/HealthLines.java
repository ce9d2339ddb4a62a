package org.cgwarden.metrics;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.Mode;

/** The node's problems, one to a line, for {@code status}. A healthy node has none. */
public final class HealthLines {
    /**
     * The same threshold as in the alert rules. File cache keeps a few hundred removed cgroups alive on any busy node.
     */
    private static final long MANY_DYING = 1000;

    private static final Span LATELY = Span.seconds(3600);

    private HealthLines() {}

    public static List<String> of(NodeHealth health) {
        List<String> lines = new ArrayList<>();
        if (Boolean.TRUE.equals(health.disabled())) {
            lines.add("Disabled: the schedulers' hooks do nothing while /etc/cgwarden/disabled exists.");
        }
        if (health.mode() == Mode.AUDIT) {
            lines.add("Audit mode: limits kill no new job, unless its rule enforces them.");
        }
        if (health.reloadFailed()) {
            lines.add("Reload failed: the last good configuration holds until cgwarden reload works.");
        }
        health.restartDue().forEach(key -> lines.add(NodeHealth.restartLine(key)));
        NodeHealth.Marks marks = health.marks();
        if (marks == null || health.disabled() == null) {
            lines.add("Unknown: /etc/cgwarden or /run/cgwarden-hooks cannot be read in time.");
        }
        if (marks != null && marks.untouched() > 0) {
            lines.add("Untouched: " + Text.count(marks.untouched(), "job") + " without limits; syslog says why.");
        }
        if (marks != null && marks.refused() > 0) {
            lines.add("Barred: " + Text.count(marks.refused(), "job") + " refused by the prolog; syslog says why.");
        }
        health.recordsWaiting().forEach((store, count) -> {
            if (count > 0) {
                lines.add("Waiting: " + Text.count(count, "record") + " for the " + store + ".");
            }
        });
        health.recordsLost().forEach((store, count) -> {
            if (count > 0) {
                lines.add("Lost: " + Text.count(count, "record") + " for the " + store + "; agent.log says why.");
            }
        });
        if (health.recordsSetAside() > 0) {
            lines.add("Set aside: " + Text.count(health.recordsSetAside(), "record")
                    + " that the database refuses; agent.log says why.");
        }
        health.dyingCgroups().values().stream()
                .max(Long::compare)
                .filter(count -> count > MANY_DYING)
                .ifPresent(count -> lines.add("Dying cgroups: the kernel has yet to free " + count + "."));
        NodeHealth.Counts counts = health.counts();
        lately("Refused starts", counts.refused(), counts.now()).ifPresent(lines::add);
        lately("Node faults", counts.nodeFaults(), counts.now()).ifPresent(lines::add);
        lately("Would-be kills", counts.auditKills(), counts.now()).ifPresent(lines::add);
        age(counts.hookFailures(), counts.now())
                .ifPresent(age -> lines.add("Hook failures: "
                        + counts.hookFailures().total() + " so far, the last " + age + " ago; agent.log says why."));
        return lines;
    }

    private static Optional<String> lately(String what, Occurrences<?> counted, Span now) {
        return age(counted, now)
                .map(age -> what + ": " + counted.total() + " since the agent started, the last " + age + " ago.");
    }

    /** The time since the last occurrence. Empty if there was none in the last hour. */
    private static Optional<Span> age(Occurrences<?> counted, Span now) {
        return Optional.of(now.minus(counted.last())).filter(age -> counted.total() > 0 && !age.exceeds(LATELY));
    }
}
