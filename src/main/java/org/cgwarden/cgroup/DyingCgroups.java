package org.cgwarden.cgroup;

import com.google.common.base.Splitter;
import com.google.common.primitives.Longs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.host.Controller;

/** Counts the removed cgroups that the kernel still keeps, mostly because pages are still charged to them. */
public final class DyingCgroups {
    private DyingCgroups() {}

    /** The count for each hierarchy in which it can be known. {@code totals} is /proc/cgroups. May block. */
    public static Map<String, Long> count(Mounts mounts, Path totals) {
        Map<String, Long> counts = new TreeMap<>();
        mounts.point(Controller.UNIFIED)
                .map(top -> KernelFiles.table(top.resolve("cgroup.stat")).get("nr_dying_descendants"))
                .ifPresent(count -> counts.put("unified", count));
        // Only the true root has this file. Below the root, the cgroups that the mount hides would count as dying.
        mounts.point(Controller.MEMORY)
                .filter(top -> Files.exists(top.resolve("release_agent")))
                .flatMap(top -> memoryCgroups(totals)
                        .map(all -> Math.max(0, all - KernelFiles.tree(top).size())))
                .ifPresent(count -> counts.put("memory", count));
        return counts;
    }

    private static Optional<Long> memoryCgroups(Path totals) {
        return KernelFiles.tryRead(totals)
                .orElse("")
                .lines()
                .map(Splitter.on('\t')::splitToList)
                .filter(fields -> fields.size() > 2 && fields.get(0).equals("memory"))
                .findFirst()
                .map(fields -> Longs.tryParse(fields.get(2)));
    }
}
