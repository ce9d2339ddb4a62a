package org.cgwarden.simulation;

import com.google.common.collect.Sets;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.lifecycle.JobState;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Phase;
import org.cgwarden.model.Span;
import org.cgwarden.state.StateStore;
import org.cgwarden.supervisor.RecordSink;

/** The state directory, the spare one in memory, and the history. */
final class ModelDisk implements StateStore, RecordSink {
    final Map<JobKey, JobState> main = new LinkedHashMap<>();
    final Map<JobKey, JobState> spare = new LinkedHashMap<>();
    final List<JobRecord> history = new ArrayList<>();
    final Map<JobKey, Span> firstSavedAt = new HashMap<>();
    final Map<JobKey, Span> starts = new HashMap<>();

    /** The jobs whose state was damaged, or lay only in memory at a reboot. */
    final Set<JobKey> forgotten = new HashSet<>();

    /** The jobs whose state could not be read at some start. */
    final Set<JobKey> unread = new HashSet<>();

    /** The jobs whose latest state neither place would take before an agent died. */
    final Set<JobKey> unsaved = new HashSet<>();

    /** The stuck jobs that the present agent has told of. */
    final Set<JobKey> toldStuck = new HashSet<>();

    /** Those that any agent has. */
    final Set<JobKey> everToldStuck = new HashSet<>();

    private final Set<JobKey> damaged = new HashSet<>();
    private final World world;
    private Span readOnlyUntil = Span.ZERO;
    int passes;

    ModelDisk(World world) {
        this.world = world;
    }

    void makeReadOnly(Span lasting) {
        world.note("the disk is read-only for %s", lasting);
        readOnlyUntil = world.now().plus(lasting);
    }

    /** While no agent runs. */
    void damageOne() {
        if (!main.isEmpty()) {
            JobKey key = world.oneOf(List.copyOf(main.keySet()));
            world.note("the state of %s is damaged", key);
            damaged.add(key);
            forgotten.add(key);
        }
    }

    void reboot() {
        spare.keySet().stream().filter(key -> !main.containsKey(key)).forEach(forgotten::add);
        spare.clear();
    }

    private void write(boolean toDisk) throws IOException {
        world.call();
        if (toDisk && readOnlyUntil.exceeds(world.now())) {
            throw new IOException("read-only file system");
        }
    }

    @Override
    public void save(JobState state, boolean toSpare) throws IOException {
        write(!toSpare);
        JobKey key = state.record().facts().key();
        (toSpare ? spare : main).put(key, state);
        firstSavedAt.putIfAbsent(key, world.now());
        starts.putIfAbsent(key, state.startedAt());
        if (!toSpare) {
            damaged.remove(key);
        }
        world.mayDieOrStall();
    }

    @Override
    public void delete(JobKey key) throws IOException {
        if (main.containsKey(key)
                && spare.containsKey(key)
                && main.get(key).revision() > spare.get(key).revision()) {
            write(false);
            spare.remove(key);
        }
        write(main.containsKey(key));
        main.remove(key);
        write(false);
        spare.remove(key);
    }

    @Override
    public Set<JobKey> keys() {
        world.call();
        return new LinkedHashSet<>(Sets.union(main.keySet(), spare.keySet()));
    }

    @Override
    public JobState load(JobKey key) throws IOException {
        try {
            world.call();
        } catch (SystemError failed) {
            unread.add(key);
            throw new IOException(failed);
        }
        if (damaged.contains(key)
                && spare.containsKey(key)
                && spare.get(key).record().verdict() == null) {
            throw new Damaged("only a copy that may be old", new IOException());
        }
        return Stream.of(damaged.contains(key) ? null : main.get(key), spare.get(key))
                .filter(Objects::nonNull)
                .max(Comparator.comparingLong(JobState::revision))
                .orElseThrow(() -> new Damaged("no state", new IOException()));
    }

    @Override
    public boolean hasSpare(JobKey key) {
        return spare.containsKey(key);
    }

    @Override
    public void setAside(JobKey key, boolean toBeReplaced) {
        if (!toBeReplaced) {
            main.remove(key);
            spare.remove(key);
        }
    }

    @Override
    public void append(JobRecord record) throws IOException {
        write(true);
        world.note("%s is recorded: %s", record.facts().key(), record.verdict());
        history.add(record);
        world.mayDieOrStall();
    }

    @Override
    public Map<JobKey, JobRecord> find(Set<JobKey> keys) {
        world.call();
        passes++;
        return history.stream()
                .filter(record -> keys.contains(record.facts().key()))
                .collect(Collectors.toMap(record -> record.facts().key(), record -> record, (one, other) -> one));
    }

    @Override
    public void announce(JobRecord record) {
        world.mayDieOrStall();
    }

    @Override
    public void stuck(JobRecord record) {
        JobKey key = record.facts().key();
        world.note("%s is told as stuck", key);
        boolean saved = main.containsKey(key) && main.get(key).record().phase() == Phase.STUCK;
        world.check(
                record.phase() == Phase.STUCK
                        && toldStuck.add(key)
                        && (!saved || forgotten.contains(key) || unread.contains(key)),
                Checks.STUCK_TOLD,
                () -> key + " is told again, or is not stuck");
        everToldStuck.add(key);
    }
}
