package org.cgwarden.supervisor;

import com.google.common.base.Splitter;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.linux.OomReports;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Controller;
import org.cgwarden.observe.Snapshot.Part;

/**
 * Turns the kernel log's word of an OOM kill into a look at the job that it struck. On cgroup v1 nothing else tells of
 * a kill for the host's sake, or for a limit that a job has set itself. Only the event thread calls it.
 */
public final class OomHints {
    /** If the kernel has notified a job of a kill, the job has counted the kill within this time. */
    private static final Span COUNTED_WITHIN = Span.millis(250);

    private static final Event LOOK = new Event.Look(Set.of(Part.OOM));

    private final JobTable table;
    private final Supervisor supervisor;
    private final Executor eventThread;
    private final Platform.Timer settling;
    private boolean unsettled;
    private long logged;
    private long countedBefore;
    private boolean sweeping;
    private boolean sweepAgain;

    public OomHints(Platform platform, JobTable table, Supervisor supervisor, Executor eventThread) {
        this.table = table;
        this.supervisor = supervisor;
        this.eventThread = eventThread;
        settling = platform.timer(this::settle);
        countedBefore = supervisor.oomKillsCounted();
    }

    public void take(OomReports.Hint hint) {
        if (hint.cgroup() != null) {
            List<JobEntry> struck = jobsAt(hint.cgroup());
            struck.forEach(entry -> supervisor.deliver(entry, LOOK));
            logged += Math.min(1, struck.size());
        } else if (hint.forHost()) {
            sweep();
        } else {
            // In a burst of kills the log names no cgroup.
            logged++;
        }
        if (!unsettled) {
            unsettled = true;
            settling.setIn(COUNTED_WITHIN);
        }
    }

    /** The log's paths begin at the first cgroup namespace, so only their ends can be compared. */
    private List<JobEntry> jobsAt(String cgroup) {
        List<JobEntry> own = Splitter.on('/')
                .splitToStream(cgroup)
                .flatMap(name -> CgroupName.parse(name).flatMap(job -> table.find(job.key())).stream())
                .toList();
        return !own.isEmpty()
                ? own
                : table.scheduled().stream()
                        .filter(entry -> entry.job.home().schedulers().find(Controller.MEMORY).stream()
                                .anyMatch(path -> (cgroup + "/").contains("/" + path.getFileName() + "/")))
                        .toList();
    }

    private void settle() {
        long counted = supervisor.oomKillsCounted();
        if (logged > counted - countedBefore) {
            sweep();
        }
        unsettled = false;
        logged = 0;
        countedBefore = counted;
    }

    /** Each job gets a turn of its own, so that no alarm waits long. */
    private void sweep() {
        sweepAgain = sweeping;
        if (!sweeping) {
            sweeping = true;
            sweepOn(table.all().iterator());
        }
    }

    private void sweepOn(Iterator<JobEntry> rest) {
        if (rest.hasNext()) {
            JobEntry next = rest.next();
            eventThread.execute(() -> sweepOn(rest));
            supervisor.deliver(next, LOOK);
        } else {
            sweeping = false;
            if (sweepAgain) {
                sweep();
            }
        }
    }
}
