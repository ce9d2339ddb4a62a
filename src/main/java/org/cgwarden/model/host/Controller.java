package org.cgwarden.model.host;

/** What a hierarchy can be used for. On cgroup v2 one hierarchy serves for all. */
public enum Controller {
    // A process joins the controllers in this order, so it is on the job's CPUs before its time is counted.
    CPUSET("cpuset"),
    PIDS("pids"),
    FREEZER("freezer"),
    MEMORY("memory"),
    CPU("cpu"),
    CPUACCT("cpuacct"),
    DEVICES("devices"),
    PERF_EVENT("perf_event"),
    SYSTEMD("name=systemd"),
    UNIFIED("");

    private final String kernelName;

    Controller(String kernelName) {
        this.kernelName = kernelName;
    }

    /** As in /proc/PID/cgroup. */
    public String kernelName() {
        return kernelName;
    }
}
