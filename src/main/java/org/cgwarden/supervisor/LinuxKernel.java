package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.cgwarden.cgroup.CgroupBackend;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.linux.CpuAlarm;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.KernelLog;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.gpu.Nvml;
import org.cgwarden.linux.network.Accounts;
import org.cgwarden.linux.process.Parentage;
import org.cgwarden.linux.process.PinnedProcess;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.usage.GpuReading;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.OomTestimony;
import org.cgwarden.observe.JoinedProcesses;
import org.cgwarden.tools.LogOnce;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The real kernel. */
@Singleton
public final class LinuxKernel implements Kernel {
    private static final Logger LOG = LoggerFactory.getLogger(LinuxKernel.class);
    private static final Span CHECK_WITHOUT_PIDFD = Span.seconds(2);

    private final EventLoop loop;
    private final CgroupBackend backend;
    private final Subtree subtree;
    private final Accounts accounts;
    private final KernelLog log;
    private final Mounts mounts;
    private final JobTable table;
    private final Parentage parentage = new Parentage();
    private final Nvml nvml = new Nvml();
    private final String bootId = Host.bootId();
    private final LogOnce faults = new LogOnce(LOG);
    private final AtomicBoolean alarmRefused = new AtomicBoolean();
    private final AtomicBoolean holdsNvml = new AtomicBoolean();

    @Inject
    LinuxKernel(
            EventLoop loop,
            CgroupBackend backend,
            Subtree subtree,
            Accounts accounts,
            KernelLog log,
            Mounts mounts,
            JobTable table) {
        this.table = table;
        this.mounts = mounts;
        this.log = log;
        this.loop = loop;
        this.backend = backend;
        this.subtree = subtree;
        this.accounts = accounts;
    }

    @Override
    public String bootId() {
        return bootId;
    }

    @Override
    public Machine machine() {
        return subtree.machine();
    }

    @Override
    public CpuSet onlineCpus() {
        return Host.onlineCpus();
    }

    @Override
    public boolean confinesCpus() {
        return backend.confinesCpus();
    }

    @Override
    public List<Gpu> gpus() {
        return subtree.gpus();
    }

    @Override
    public Map<String, GpuReading> readGpus(Gpus held) {
        // The driver's figures are those of a whole GPU, so they say nothing of a job that has a part of one.
        Map<String, Gpu> whole = new HashMap<>();
        for (GpuUse use : held.held()) {
            gpus().stream()
                    .filter(gpu ->
                            use.isOf(gpu) && gpu.isNvidia() && !use.holding().shared())
                    .forEach(gpu -> whole.put(use.device(), gpu));
        }
        Map<String, GpuReading> readings = nvml.read(whole);
        if (!holdsNvml.getAndSet(true)) {
            loop.execute(this::letGoOfNvmlAfterTheLastHolder);
        }
        return readings;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nothing in it can fail.
    private void letGoOfNvmlAfterTheLastHolder() {
        Optional<JobEntry> holder = table.all().stream()
                .filter(entry ->
                        entry.job.isLive() && !entry.job.usage().gpus().held().isEmpty())
                .findFirst();
        if (holder.isPresent()) {
            holder.get().when(job -> !job.isLive()).thenRun(this::letGoOfNvmlAfterTheLastHolder);
        } else {
            holdsNvml.set(false);
            nvml.letGo();
        }
    }

    @Override
    public boolean hasLost(JobCgroup cgroup, JoinedProcesses joined) {
        // A child from before its parent was attached may never have been inside.
        Stream<ProcessIdentity> children = joined.deepSearches() == 0
                ? Stream.empty()
                : parentage.childrenOf(cgroup.processes()).stream()
                        .filter(child -> ProcessTable.startOf(child).exceeds(joined.attachedAt()));
        return Stream.concat(joined.processes().stream(), children)
                .anyMatch(process -> !cgroup.counts(mounts.placesOf(process.pid())) && ProcessTable.isLively(process));
    }

    @Override
    public JobCgroup cgroupOf(CgroupName name, CgroupPaths foreign) {
        return backend.cgroupOf(name, foreign);
    }

    @Override
    public Set<CgroupName> existing() {
        return backend.existing();
    }

    @Override
    public void remakeSubtree() {
        subtree.open();
    }

    @Override
    public OomWatch watchOom(JobCgroup cgroup, Runnable handler) {
        return cgroup.counters().watchOom(loop, handler);
    }

    /** The log's paths begin at the first cgroup namespace, so only their ends can be compared. */
    @Override
    public OomTestimony testimony(CgroupName name, CgroupPaths foreign, Span since) {
        Stream<String> theirs = foreign.find(Controller.MEMORY).stream()
                .map(path -> path.subpath(path.getNameCount() - 2, path.getNameCount())
                        .toString());
        return log.about(Stream.concat(Stream.of(name.toString()), theirs).toList(), since);
    }

    @Override
    public @Nullable Span hostRanOutAt() {
        return log.hostRanOutAt();
    }

    @Override
    public Alarm openAlarm(JobCgroup cgroup, CpuSet cpus, Runnable handler) {
        Path directory = cgroup.counters()
                .perfDirectory()
                .filter(any -> !isShortOfDescriptors())
                .orElseThrow();
        try {
            CpuAlarm alarm = CpuAlarm.open(directory, cpus);
            alarm.listen(loop, handler);
            return new Alarm(alarm::ringAfter, alarm::close);
        } catch (SystemError refused) {
            if (!alarmRefused.getAndSet(true)) {
                LOG.info(
                        "{}: CPU limits are kept by timer alone, which wakes the agent more often",
                        refused.getMessage());
            }
            throw refused;
        }
    }

    @Override
    public Runnable watchExit(ProcessIdentity process, Runnable handler) {
        try {
            Optional<Fd> notice = isShortOfDescriptors()
                    ? Optional.empty()
                    : PinnedProcess.of(process.pid()).flatMap(PinnedProcess::exitNotice);
            if (notice.isPresent()) {
                return watchExit(process, notice.get(), handler);
            }
        } catch (SystemError failed) {
            LOG.debug("a launcher is watched by the clock", failed);
        }
        return loop.every(CHECK_WITHOUT_PIDFD, handler)::cancel;
    }

    private Runnable watchExit(ProcessIdentity process, Fd notice, Runnable handler) {
        try {
            // The id may have passed to another process before it was pinned.
            if (!isRunning(process)) {
                loop.execute(handler);
            }
            EventLoop.Watch watch = loop.watch(notice, Fd.READABLE | Fd.ONCE, handler);
            return () -> {
                watch.cancel();
                notice.close();
            };
        } catch (SystemError failed) {
            notice.close();
            throw failed;
        }
    }

    @Override
    public boolean isShortOfDescriptors() {
        boolean scarce = Fd.areScarce();
        if (scarce) {
            faults.warn(
                    Fd.class,
                    "the agent is short of descriptors, so it watches some jobs by the clock: raise its limit on open files");
        }
        return scarce;
    }

    @Override
    public boolean isRunning(ProcessIdentity process) {
        return ProcessTable.isRunning(process);
    }

    @Override
    public Owner ownerOf(JobCgroup cgroup) {
        // A login's sshd, or a scheduler's daemon, may be among the processes, so root comes last.
        return cgroup.processes().stream()
                .flatMap(pid -> ProcessTable.realUser(pid).stream())
                .min(Comparator.comparing(Uid::isRoot))
                .map(uid -> new Owner(uid, accounts.nameOf(uid)))
                .orElse(Owner.UNKNOWN);
    }
}
