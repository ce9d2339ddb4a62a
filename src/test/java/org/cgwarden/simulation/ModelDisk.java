package org.cgwarden.simulation;

import com.google.common.base.Suppliers;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.commons.io.function.IOSupplier;
import org.apache.commons.io.function.Uncheck;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Phase;
import org.cgwarden.report.IdleText;
import org.cgwarden.state.StateFiles;
import org.cgwarden.state.StateFiles.Place;
import org.cgwarden.supervisor.RecordSink;

/** The state directory, the spare one in memory, and the history. */
final class ModelDisk implements StateFiles, RecordSink {
    private static final Pattern STARTED_AT = Pattern.compile("\"started_at_nanos\":([0-9]+)");

    /** Most states are never read, and writing them all out would take a quarter of the simulation's time. */
    final Map<File, Supplier<String>> files = new LinkedHashMap<>();

    final List<JobRecord> history = new ArrayList<>();
    final Map<JobKey, Span> firstSavedAt = new HashMap<>();
    final Map<JobKey, Span> starts = new HashMap<>();

    /** The jobs whose state was damaged, or lay only in memory at a reboot. */
    final Set<JobKey> forgotten = new HashSet<>();

    final Set<JobKey> forgottenWithoutCgroups = new HashSet<>();

    /** The jobs whose latest state neither place would take before an agent died. */
    final Set<JobKey> unsaved = new HashSet<>();

    /** The stuck jobs that the present agent has told of. */
    final Set<JobKey> toldStuck = new HashSet<>();

    /** Those that any agent has. */
    final Set<JobKey> everToldStuck = new HashSet<>();

    /** Those that an earlier agent had saved as stuck. */
    private final Set<JobKey> toldAndSaved = new HashSet<>();

    private final World world;
    private Span readOnlyUntil = Span.ZERO;
    int passes;

    /** Whether the spare directory fails whenever the disk is read-only. */
    boolean spareFailsToo;

    ModelDisk(World world) {
        this.world = world;
    }

    void makeReadOnly(Span lasting) {
        world.note("the disk is read-only for %s", lasting);
        readOnlyUntil = world.now().plus(lasting);
    }

    boolean isReadOnly() {
        return readOnlyUntil.plus(Span.seconds(3)).exceeds(world.now());
    }

    /** While no agent runs. */
    void damageOne(Predicate<JobKey> hasCgroups) {
        List<File> states = files.keySet().stream()
                .filter(file -> file.place() == Place.MAIN && file.name().endsWith(".json"))
                .toList();
        if (!states.isEmpty()) {
            File file = world.oneOf(states);
            world.note("the state of %s is damaged", keyOf(file));
            String text = files.get(file).get();
            files.put(
                    file, Suppliers.ofInstance(text.substring(0, world.dice.nextInt(Math.max(1, text.length() - 2)))));
            forgotten.add(keyOf(file));
            if (!hasCgroups.test(keyOf(file))) {
                forgottenWithoutCgroups.add(keyOf(file));
            }
        }
    }

    void startAgent() {
        passes = 0;
        toldStuck.clear();
        toldAndSaved.clear();
        files.forEach((file, text) -> {
            if (text.get().contains("\"state\":\"stuck\"") && !forgotten.contains(keyOf(file))) {
                toldAndSaved.add(keyOf(file));
            }
        });
    }

    boolean isLeftover(File file) {
        return !forgottenWithoutCgroups.contains(keyOf(file));
    }

    void reboot() {
        forgottenWithoutCgroups.addAll(forgotten);
        for (File file : List.copyOf(files.keySet())) {
            if (file.place() == Place.SPARE) {
                files.remove(file);
                (files.containsKey(new File(Place.MAIN, file.name())) ? unsaved : forgotten).add(keyOf(file));
            }
        }
    }

    private static JobKey keyOf(File file) {
        return new JobKey(file.name().substring("jobs/".length(), file.name().indexOf('.')));
    }

    private void write(boolean toDisk) throws IOException {
        try {
            world.call();
        } catch (SystemError failed) {
            throw new IOException(failed);
        }
        if ((toDisk || spareFailsToo) && readOnlyUntil.exceeds(world.now())) {
            throw new IOException("read-only file system");
        }
    }

    @Override
    public void write(File file, IOSupplier<String> text) throws IOException {
        write(file.place() == Place.MAIN);
        files.put(file, Suppliers.memoize(() -> Uncheck.get(text)));
        firstSavedAt.putIfAbsent(keyOf(file), world.now());
        starts.computeIfAbsent(
                keyOf(file),
                key -> new Span(Long.parseLong(STARTED_AT
                        .matcher(files.get(file).get())
                        .results()
                        .findFirst()
                        .orElseThrow()
                        .group(1))));
        world.mayDieOrStall();
    }

    @Override
    public void copy(File from, File to) throws IOException {
        write(to.place() == Place.MAIN);
        files.put(to, files.get(from));
    }

    @Override
    public void delete(File file) throws IOException {
        write(file.place() == Place.MAIN);
        files.remove(file);
    }

    @Override
    public List<File> list(String folder) {
        world.list();
        return List.copyOf(files.keySet());
    }

    @Override
    public boolean mayExist(File file) {
        return files.containsKey(file);
    }

    @Override
    public String read(File file) throws IOException {
        try {
            world.call();
        } catch (SystemError failed) {
            throw new IOException(failed);
        }
        return files.get(file).get();
    }

    @Override
    public String pathOf(File file) {
        return file.toString();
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
    public void idle(JobRecord record) {
        world.note("%s is warned that it is idle", record.facts().id());
        world.check(
                record.facts().mode() == Mode.ENFORCE
                        && IdleText.warning(record).isPresent(),
                Checks.RIGHT_REASON,
                () -> record.facts().id() + " is warned with " + record.idle());
    }

    @Override
    public void stuck(JobRecord record) {
        JobKey key = record.facts().key();
        world.note("%s is told as stuck", key);

        world.check(
                record.phase() == Phase.STUCK && toldStuck.add(key) && !toldAndSaved.contains(key),
                Checks.STUCK_TOLD,
                () -> key + " is told again, or is not stuck");
        everToldStuck.add(key);
    }
}
