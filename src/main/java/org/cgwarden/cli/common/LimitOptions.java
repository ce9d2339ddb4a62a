package org.cgwarden.cli.common;

import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.job.EarlySignal;
import org.cgwarden.model.job.JobRequest;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.limit.LimitValues;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that every command with LIMITS shares. */
public final class LimitOptions {
    @Option(names = "--slots", paramLabel = "N", description = "How many slots the job gets. A slot is one CPU.")
    private @Nullable Integer slots;

    @Option(names = "--cpus", paramLabel = "LIST", description = "Bind to exactly these CPUs, such as 0-3,8.")
    private @Nullable CpuSet cpus;

    @Option(names = "--gpus", paramLabel = "N", description = "How many GPUs the job gets to itself (default: 0).")
    private @Nullable String gpus;

    @Option(names = "--memory", paramLabel = "SIZE", description = "Memory for the whole job, such as 350M or 1.5G.")
    private @Nullable Size memory;

    @Option(names = "--memory-per-slot", paramLabel = "SIZE", description = "Memory for each slot.")
    private @Nullable Size memoryPerSlot;

    @Option(names = "--swap", paramLabel = "SIZE", description = "Swap on top of the memory limit (default: 0).")
    private @Nullable Size swap;

    @Option(names = "--cpu-time", paramLabel = "T", description = "CPU time of all processes, such as 90s or 1h30m.")
    private @Nullable Span cpuTime;

    @Option(names = "--cpu-time-per-slot", paramLabel = "T", description = "CPU time for each slot.")
    private @Nullable Span cpuTimePerSlot;

    @Option(names = "--cpu-time-soft", paramLabel = "T", description = "CPU time at which each process gets SIGXCPU.")
    private @Nullable Span cpuTimeSoft;

    @Option(names = "--wall-time", paramLabel = "T", description = "Kill the job this long after its start.")
    private @Nullable Span wallTime;

    @Option(names = "--idle-time", paramLabel = "T", description = "Kill the job once it has been idle this long.")
    private @Nullable Span idleTime;

    @Option(
            names = "--gpu-idle-time",
            paramLabel = "T",
            description = "Kill the job once all its GPUs have been idle this long.")
    private @Nullable Span gpuIdleTime;

    @Option(
            names = "--warn",
            paramLabel = "SIG@T",
            description = "Send a signal this long before a time limit, such as USR1@5m.")
    private @Nullable String warn;

    @Option(
            names = "--interactive",
            arity = "0..1",
            paramLabel = "BOOL",
            description = "Say that the job has no batch script. Rules can match on this.")
    private boolean interactive;

    @Option(names = "--pids", paramLabel = "N", description = "The most processes and threads at one time.")
    private @Nullable Count pids;

    @Option(names = "--user", paramLabel = "NAME", description = "The job's owner (default: the caller).")
    private @Nullable String user;

    @Option(names = "--queue", paramLabel = "NAME", description = "The job's queue, for rules and reports.")
    private @Nullable String queue;

    @Option(names = "--name", paramLabel = "TEXT", description = "The job's name, for rules and reports.")
    private @Nullable String name;

    @Option(names = "--account", paramLabel = "NAME", description = "The account that the job is charged to.")
    private @Nullable String account;

    @Option(names = "--qos", paramLabel = "NAME", description = "The job's quality of service.")
    private @Nullable String qos;

    @Mixin
    private final OnOomOption onOom = new OnOomOption();

    public @Nullable OnOom onOom() {
        return onOom.value();
    }

    public @Nullable EarlySignal warn() {
        return warn == null ? null : EarlySignal.parse(warn);
    }

    public JobRequest.Traits traits() {
        return new JobRequest.Traits(interactive, gpus != null && Gpu.parseCount(gpus) > 0);
    }

    public Labels labels() {
        return new Labels(name, account, qos);
    }

    public LimitValues values() {
        if (slots != null && slots < 1) {
            throw Refusal.ofRequest("--slots " + slots + " is too few: ask for 1 or more");
        }
        if (slots != null && cpus != null) {
            throw Refusal.ofRequest("--slots and --cpus both choose the CPUs: give one of them");
        }
        if (memory != null && memoryPerSlot != null) {
            throw Refusal.ofRequest("--memory and --memory-per-slot both set the memory limit: give one of them");
        }
        if (cpuTime != null && cpuTimePerSlot != null) {
            throw Refusal.ofRequest("--cpu-time and --cpu-time-per-slot both set the CPU-time limit: give one of them");
        }
        LimitValues.Memory stated = memory != null
                ? new LimitValues.Memory(memory, false)
                : memoryPerSlot != null ? new LimitValues.Memory(memoryPerSlot, true) : null;
        return new LimitValues(
                slots,
                stated,
                swap,
                cpuTime,
                cpuTimeSoft,
                wallTime,
                pids,
                gpus == null ? null : Gpu.parseCount(gpus),
                cpuTimePerSlot,
                idleTime,
                gpuIdleTime);
    }

    @Nullable
    public CpuSet cpus() {
        if (cpus != null && cpus.isEmpty()) {
            throw Refusal.ofRequest("--cpus is empty: give a list such as 0-3,8");
        }
        return cpus;
    }

    @Nullable
    public String user() {
        return user == null ? null : Text.checkedName("user name", user, 256);
    }

    @Nullable
    public String queue() {
        return queue == null ? null : Text.checkedName("queue name", queue, 256);
    }
}
