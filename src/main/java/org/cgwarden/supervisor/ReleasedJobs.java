package org.cgwarden.supervisor;

import com.google.common.base.Splitter;
import com.google.common.collect.Range;
import jakarta.inject.Inject;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.policy.LoginChoice;
import org.cgwarden.record.history.History;

/** Finds jobs that run on after the agent has let them go and forgotten them, having no scheduler to ask. */
public final class ReleasedJobs {
    private static final int MILLIS_PER_TICK = 10;
    private static final Duration LEEWAY = Duration.ofSeconds(1);

    private final History history;

    @Inject
    ReleasedJobs(History history) {
        this.history = history;
    }

    /** Whether the user still has a process that began during such a job. Blocks. */
    public boolean runOnFor(Uid user) {
        List<Instant> births = birthsOfProcesses(user);
        AtomicBoolean found = new AtomicBoolean();
        try {
            if (!births.isEmpty()) {
                history.scan(user, job -> {
                    if (mayHaveBorne(job, births)) {
                        found.set(true);
                    }
                });
            }
        } catch (IOException failed) {
            throw Refusal.ofNode("cannot read " + FileFaults.withFile(failed) + ": check agent.state-dir", failed);
        }
        return found.get();
    }

    private static boolean mayHaveBorne(JobRecord job, List<Instant> births) {
        Instant started = job.facts().started();
        Instant last = job.wall() == null
                ? Objects.requireNonNullElse(job.ended(), started)
                : started.plusNanos(job.wall().nanos());
        Range<Instant> life = Range.closed(started.minus(LEEWAY), last.plus(LEEWAY));
        return job.facts().origin() == null
                && LoginChoice.wasLetGo(job)
                && births.stream().anyMatch(life);
    }

    private static List<Instant> birthsOfProcesses(Uid user) {
        String uptime = Splitter.on(' ')
                .splitToList(KernelFiles.read(Path.of("/proc/uptime")))
                .get(0);
        Instant boot = Instant.now().minusMillis(Math.round(Double.parseDouble(uptime) * 1000));
        return ProcessHandle.allProcesses()
                .map(process -> new Pid((int) process.pid()))
                .filter(pid -> ProcessTable.belongsWhollyTo(pid, user))
                .flatMap(pid -> ProcessTable.identity(pid).stream())
                .map(process -> boot.plusMillis(process.startTicks() * MILLIS_PER_TICK))
                .toList();
    }
}
