package org.cgwarden.model.host;

import com.google.common.collect.Maps;
import java.nio.file.Path;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** One cgroup directory for each controller. Controllers that are mounted together share theirs. */
public record CgroupPaths(Map<Controller, Path> directories) {
    public static final CgroupPaths NONE = new CgroupPaths(Map.of());

    public CgroupPaths {
        Map<Controller, Path> ordered = new EnumMap<>(Controller.class);
        ordered.putAll(directories);
        directories = Collections.unmodifiableMap(ordered);
    }

    public boolean has(Controller controller) {
        return directories.containsKey(controller);
    }

    public Path of(Controller controller) {
        return Objects.requireNonNull(directories.get(controller), controller.name());
    }

    public Optional<Path> find(Controller controller) {
        return Optional.ofNullable(directories.get(controller));
    }

    /** Each directory once, in the order in which a process joins them. */
    public List<Path> distinct() {
        return List.copyOf(new LinkedHashSet<>(directories.values()));
    }

    public CgroupPaths child(String name) {
        return mapped(directory -> directory.resolve(name));
    }

    public CgroupPaths parent() {
        return mapped(Path::getParent);
    }

    public CgroupPaths only(Predicate<Controller> wanted) {
        return new CgroupPaths(Maps.filterKeys(directories, wanted::test));
    }

    /** These directories, except that {@code others} decides for each controller that it has. */
    public CgroupPaths overlaidWith(CgroupPaths others) {
        Map<Controller, Path> result = new HashMap<>(directories);
        result.putAll(others.directories);
        return new CgroupPaths(result);
    }

    private CgroupPaths mapped(UnaryOperator<Path> change) {
        return new CgroupPaths(Maps.transformValues(directories, change::apply));
    }
}
