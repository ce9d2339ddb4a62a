package org.cgwarden.cgroup;

import com.google.common.base.Splitter;
import java.nio.file.Path;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Pid;

/** Where the cgroup hierarchies are mounted, from mountinfo. */
public final class Mounts {
    private static final Pattern OCTAL_ESCAPE = Pattern.compile("\\\\([0-7]{3})");

    /** {@code root} is the cgroup that shows at the mount point, which in a container need not be "/". */
    private record Mount(Path point, Path root) {}

    private final Map<Controller, Mount> mounts = new EnumMap<>(Controller.class);

    private Mounts() {}

    public static Mounts ofThisHost() {
        return parse(KernelFiles.read(Path.of("/proc/self/mountinfo")));
    }

    public static Mounts parse(String mountInfo) {
        Mounts result = new Mounts();
        mountInfo.lines().filter(line -> line.contains(" - cgroup")).forEach(result::add);
        return result;
    }

    private void add(String line) {
        List<String> fields = Splitter.on(' ').splitToList(line);
        int separator = fields.indexOf("-");
        Mount mount = new Mount(unescaped(fields.get(4)), unescaped(fields.get(3)));
        List<String> options = Splitter.on(',').splitToList(fields.get(separator + 3));
        boolean unified = fields.get(separator + 1).equals("cgroup2");
        for (Controller controller : Controller.values()) {
            if (unified ? controller == Controller.UNIFIED : options.contains(controller.kernelName())) {
                // A later mount on the same point hides the earlier one. Otherwise keep the mount that shows the most.
                mounts.merge(
                        controller,
                        mount,
                        (old, next) -> old.point().equals(next.point())
                                        || next.root().getNameCount()
                                                < old.root().getNameCount()
                                ? next
                                : old);
            }
        }
    }

    private static Path unescaped(String field) {
        return Path.of(OCTAL_ESCAPE
                .matcher(field)
                .replaceAll(
                        escape -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(escape.group(1), 8)))));
    }

    public Set<Controller> controllers() {
        return Collections.unmodifiableSet(mounts.keySet());
    }

    public Optional<Path> point(Controller controller) {
        return Optional.ofNullable(mounts.get(controller)).map(Mount::point);
    }

    /** The directory of a cgroup that is named as in /proc/PID/cgroup. Empty if the mount does not show it. */
    public Optional<Path> directory(Controller controller, String cgroup) {
        Mount mount = mounts.get(controller);
        if (mount == null || cgroup.startsWith("/..") || !Path.of(cgroup).startsWith(mount.root())) {
            return Optional.empty();
        }
        return Optional.of(mount.point().resolve(mount.root().relativize(Path.of(cgroup))));
    }

    /** The cgroups that a process is in. Empty if the process is gone. */
    public CgroupPaths placesOf(Pid pid) {
        Map<Controller, Path> directories = new EnumMap<>(Controller.class);
        ProcessTable.cgroups(pid).forEach((names, cgroup) -> {
            List<String> listed = Splitter.on(',').splitToList(names);
            for (Controller controller : mounts.keySet()) {
                if (listed.contains(controller.kernelName())) {
                    directory(controller, cgroup).ifPresent(directory -> directories.put(controller, directory));
                }
            }
        });
        return new CgroupPaths(directories);
    }
}
