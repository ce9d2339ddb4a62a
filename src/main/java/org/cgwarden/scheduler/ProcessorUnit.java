package org.cgwarden.scheduler;

import com.google.common.math.LongMath;
import com.google.common.primitives.Ints;
import java.nio.file.Path;
import java.util.Collections;
import java.util.stream.Collectors;
import org.cgwarden.allocation.Topology;
import org.cgwarden.linux.TopologyReader;

/** The units in which schedulers count processors when they bind a job. */
public enum ProcessorUnit {
    THREAD,
    CORE,
    SOCKET,
    NUMA;

    public static Topology thisNode() {
        return new TopologyReader(Path.of("/sys")).read();
    }

    /**
     * The number of CPUs in {@code count} units. Where units differ in size, the scheduler may have chosen the largest.
     */
    public int cpusIn(long count, Topology node) {
        long each = Collections.max(node.layout().stream()
                .collect(Collectors.groupingBy(this::numberOf, Collectors.counting()))
                .values());
        return Ints.saturatedCast(LongMath.saturatedMultiply(count, each));
    }

    private int numberOf(Topology.Cpu cpu) {
        return switch (this) {
            case THREAD -> cpu.id();
            case CORE -> cpu.core();
            case SOCKET -> cpu.socket();
            case NUMA -> cpu.node();
        };
    }
}
