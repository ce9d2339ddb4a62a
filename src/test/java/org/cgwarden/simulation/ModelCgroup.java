package org.cgwarden.simulation;

import com.google.common.collect.Comparators;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.cgwarden.cgroup.CgroupCounters;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.cgroup.SpawnTarget;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Recipients;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.usage.Activity;
import org.cgwarden.model.usage.BusyThreads;
import org.cgwarden.model.usage.Census;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.model.usage.FirstProcess;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.PageCounters;
import org.cgwarden.model.usage.Programs;
import org.cgwarden.model.usage.WaitCounters;

/** One job's cgroups in the model kernel, as the agent reads and writes them. */
class ModelCgroup extends CgroupTruth implements JobCgroup, CgroupCounters {
    ModelCgroup(World world, ModelKernel kernel, CgroupName name) {
        super(world, kernel, name);
    }

    @Override
    public void freeze(boolean freeze) {
        write();
        halt(freeze, stopped);
    }

    @Override
    public boolean isFrozen() {
        world.call();
        return frozen;
    }

    @Override
    public boolean isFrozenByScheduler() {
        return false;
    }

    @Override
    public boolean seemsStopped() {
        world.call();
        return stopped && !visible().isEmpty();
    }

    OomWatch listen(Runnable handler) {
        write();
        ModelOomWatch listener = new ModelOomWatch(world, kernel, this, handler);
        listeners.add(listener);
        return listener;
    }

    private void write() {
        world.call();
        if (!exists) {
            throw new SystemError("no such cgroup", SystemError.ENOENT);
        }
    }

    @Override
    public void create(OnOom onOom) {
        world.call();
        exists = true;
        killsAsAGroup = world.v2 && onOom == OnOom.JOB;
    }

    @Override
    public void bind(CpuSet to, CpuSet memoryNodes) {
        write();
        used();
        cpus = to;
    }

    @Override
    public void weigh(int slots) {
        write();
    }

    @Override
    public void limitMemory(Size limit, Size swap) {
        write();
        memory = limit;
    }

    @Override
    public void limitPids(Count pids) {
        write();
    }

    @Override
    public void deny(List<Gpu> gpus) {
        write();
        denied = gpus;
    }

    @Override
    public boolean counts(CgroupPaths places) {
        throw new UnsupportedOperationException("the model's kernel knows where a process is");
    }

    @Override
    public boolean remove() {
        world.call();
        exists &= !members.isEmpty();
        return !exists;
    }

    @Override
    public void join(Pid pid) {
        write();
        ModelProcess process = kernel.find(pid);
        if (process == null) {
            throw new SystemError("no such process", SystemError.ESRCH);
        }
        // The kernel takes only a number, which may have passed to another job's process while the write waited.
        if (process.cgroup != null && !equals(process.cgroup)) {
            process.cgroup.evicted = true;
        }
        process.moveTo(this);
    }

    @Override
    public boolean evict(Predicate<Pid> wanted) {
        world.call();
        evicted |= !members.isEmpty();
        List.copyOf(members).forEach(process -> process.moveTo(null));
        return true;
    }

    @Override
    public Set<Pid> processes() {
        world.call();
        return visible().stream().map(process -> process.identity.pid()).collect(Collectors.toSet());
    }

    @Override
    public void killAll() {
        world.call();
        if (visible().stream().anyMatch(process -> !process.doomed)) {
            usedAtKill = Comparators.min(usedAtKill, used());
            onKill.run();
        } else if (!visible().isEmpty()) {
            onKillOfTheDying.run();
        }
        visible().forEach(process -> process.kill());
    }

    @Override
    public boolean kill() {
        killAll();
        return processes().isEmpty();
    }

    @Override
    public void signal(Signal signal) {
        world.call();
        onSoftSignal.run();
    }

    @Override
    public void signal(Signal signal, Recipients recipients) {
        world.call();
        onSignal.accept(signal);
    }

    @Override
    public void killAllButWrapper() {
        world.call();
        onKill.run();
        visible().stream().skip(1).forEach(ModelProcess::kill);
    }

    @Override
    public Activity activity() {
        world.call();
        return new Activity(visible().size(), data, 0, false, busyCpus() > 0);
    }

    @Override
    public void tell(Uid owner, String text) {
        world.call();
    }

    @Override
    public void gather() {
        write();
    }

    @Override
    public BusyThreads busyThreads() {
        world.call();
        return new BusyThreads(busyCpus(), cpus.size());
    }

    @Override
    public Census census(boolean thorough, boolean identify) {
        world.call();
        return new Census(
                visible().stream().map(this::sight).toList(),
                Programs.NONE,
                thorough ? Footprint.NOTHING : null,
                FirstProcess.PLAIN);
    }

    @Override
    public Set<Pid> threads() {
        return processes();
    }

    @Override
    public void shutGate() {
        world.call();
        gateIsShut = true;
    }

    @Override
    public void markEnded() {
        world.mayDieOrStall();
        gateIsShut = true;
    }

    @Override
    public boolean isMarkedEnded() {
        return gateIsShut;
    }

    @Override
    public SpawnTarget spawnTarget() {
        return SpawnTarget.NONE;
    }

    @Override
    public boolean holds(CgroupPaths paths) {
        return false;
    }

    @Override
    public boolean exists() {
        world.mayDieOrStall();
        return exists;
    }

    @Override
    public CgroupPaths foreign() {
        return CgroupPaths.NONE;
    }

    @Override
    public CgroupCounters counters() {
        return this;
    }

    @Override
    public Optional<Span> cpuTime() {
        world.call();
        if (exists && world.faulty(kernel.corruptReadings)) {
            world.trouble(Span.ZERO);
            return world.chance(0.5) ? Optional.empty() : Optional.of(Span.seconds(11_955));
        }
        return exists ? Optional.of(ownCounter()) : Optional.empty();
    }

    @Override
    public CounterSample sample() {
        world.call();
        Size held = Size.mebibytes(members.size());
        return isReadable()
                ? new CounterSample(
                        new MemorySample(
                                held,
                                Size.ZERO,
                                cache,
                                Size.ZERO,
                                Size.ZERO,
                                Size.ZERO,
                                held.plus(cache),
                                new PageCounters(faulted, null, faulted, null)),
                        peakOfCounter,
                        1.0,
                        0L,
                        null,
                        WaitCounters.UNKNOWN)
                : CounterSample.UNKNOWN;
    }

    @Override
    public KernelLimits inForce() {
        world.call();
        return isReadable()
                ? new KernelLimits(cpus, memory, null, Count.UNLIMITED)
                : new KernelLimits(null, null, null, null);
    }

    @Override
    public Optional<Path> perfDirectory() {
        return Optional.empty();
    }

    @Override
    public OomWatch watchOom(EventLoop loop, Runnable handler) {
        return listen(handler);
    }
}
