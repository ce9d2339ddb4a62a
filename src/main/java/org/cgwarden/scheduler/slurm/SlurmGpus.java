package org.cgwarden.scheduler.slurm;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableSortedSet;
import com.google.common.collect.Sets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.scheduling.HostList;
import org.cgwarden.scheduler.GpuGrant;
import org.jspecify.annotations.Nullable;

/**
 * Which of this node's GPUs Slurm gave a job. The controller is asked, because the Prolog's SLURM_JOB_GPUS can be
 * another node's, holds only one type of GPU, and does not tell a whole GPU from a shard.
 */
final class SlurmGpus {
    static final String TOLD = "SLURM_JOB_GPUS";

    private static final Pattern NODES = Pattern.compile("(?m)^ +Nodes=(\\S+) CPU_IDs=\\S* Mem=\\S* GRES=(\\S*)");
    private static final Pattern GRES = Pattern.compile("(?:^|,)(gpu|shard|mps)(?::[^(,]*)?\\(([^)]*)\\)");
    private static final Pattern INDEXES = Pattern.compile("IDX:([0-9]{1,3}+(?:[,-]|$))*+");
    private static final Pattern SHARES = Pattern.compile("([0-9]++/[0-9]++,?)++");

    /** Slurm's indexes of the GPUs that a job has, and whether it has only shards or MPS shares of them. */
    private record Indexes(Set<Integer> all, boolean shared) {
        Indexes within(Indexes other) {
            return new Indexes(ImmutableSortedSet.copyOf(Sets.intersection(all, other.all)), shared || other.shared);
        }
    }

    private SlurmGpus() {}

    /**
     * Asks which GPUs the job has. Null if Slurm schedules no GPUs, so that cgwarden may choose them. {@code row} is
     * empty if the controller is silent. cgwarden confines a job only through its TaskProlog, and otherwise just
     * records and samples the GPUs.
     */
    static @Nullable Supplier<GpuGrant> granted(
            Map<String, String> env, String node, Optional<SlurmRow> row, SlurmClient slurm) {
        Optional<SlurmConf> conf = SlurmConf.find(env.get(SlurmClient.CONF));
        boolean confinable = conf.filter(SlurmConf::callsTaskProlog).isPresent();
        if (conf.filter(found -> !found.mentions("GresTypes", "gpu")).isPresent()) {
            return confinable ? null : () -> new GpuGrant(List.of(), false);
        }
        if (row.isEmpty()
                && !env.containsKey(TOLD)
                && env.getOrDefault(SlurmShare.CPUS, "").matches("[0-9]+")) {
            return () -> new GpuGrant(List.of(), false);
        }
        return () -> {
            JobId id = row.orElseThrow(() -> Refusal.ofNode("Slurm's controller does not answer"))
                    .id();
            Indexes indexes = indexes(
                    slurm.run("scontrol", "--details", "show", "job", id.text())
                            .succeeded()
                            .output(),
                    node);
            return indexes.all.isEmpty()
                    ? new GpuGrant(List.of(), confinable)
                    : grant(
                            indexes,
                            SlurmdDevices.of(
                                    slurm, conf.orElseThrow(() -> Refusal.ofNode("slurm.conf cannot be read")), node),
                            confinable);
        };
    }

    /**
     * A job with a MIG slice is not confined, because the slice cannot be renumbered. A slice, a shard and an MPS share
     * are all marked as shared: the driver's figures for the GPU include other jobs, so the job's use is unknown.
     */
    private static GpuGrant grant(Indexes indexes, List<List<Path>> listed, boolean confinable) {
        List<GpuGrant.Device> devices = new ArrayList<>();
        boolean anySlice = false;
        for (int index : indexes.all) {
            if (index >= listed.size()) {
                throw Refusal.ofNode(
                        "it has Slurm's GPU " + index + ", but slurmd -G lists " + Text.count(listed.size(), "GPU"));
            }
            boolean slice = listed.get(index).stream().anyMatch(SlurmdDevices::isCapability);
            anySlice |= slice;
            devices.add(new GpuGrant.Device(index, listed.get(index), indexes.shared || slice));
        }
        return new GpuGrant(devices, confinable && !anySlice);
    }

    /**
     * An owner can forge such a line through the job's name or comment, so only the GPUs that every line grants count.
     */
    private static Indexes indexes(String details, String node) {
        return NODES.matcher(details)
                .results()
                .filter(line -> new HostList(line.group(1)).names().contains(node))
                .flatMap(line -> parse(line.group(2)).stream())
                .reduce(Indexes::within)
                .orElseThrow(() -> Refusal.ofNode("scontrol does not name its GPUs on " + Text.quote(node)));
    }

    /** Reads {@code gpu:a100:2(IDX:0,2),nic:1(IDX:0)}, or {@code shard:3(0/4,3/4)}. Empty if GPUs are only counted. */
    private static Optional<Indexes> parse(String gres) {
        Set<Integer> all = new TreeSet<>();
        boolean shared = false;
        for (MatchResult each : GRES.matcher(gres).results().toList()) {
            String which = each.group(2);
            shared |= !each.group(1).equals("gpu");
            // With no_consume, Slurm names a GPU but counts none, and any job may use any.
            if (each.group().matches(".*:0\\(IDX:.+\\)")) {
                return Optional.empty();
            } else if (INDEXES.matcher(which).matches()) {
                new HostList("[" + which.substring("IDX:".length()) + "]")
                        .names()
                        .forEach(index -> all.add(Integer.valueOf(index)));
            } else if (SHARES.matcher(which).matches()) {
                List<String> shares = Splitter.on(',').omitEmptyStrings().splitToList(which);
                IntStream.range(0, shares.size())
                        .filter(index -> !shares.get(index).startsWith("0/"))
                        .forEach(all::add);
            } else {
                return Optional.empty();
            }
        }
        return Optional.of(new Indexes(all, shared));
    }
}
