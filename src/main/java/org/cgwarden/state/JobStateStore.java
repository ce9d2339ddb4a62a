package org.cgwarden.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.Refusal;
import org.cgwarden.record.GuardedFiles;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The state of running jobs, one file each, replaced atomically. While the state directory cannot be written, files go
 * to a spare one in memory, which outlives the agent though not the boot. Calls for one job must not overlap.
 */
public final class JobStateStore {
    private static final Logger LOG = LoggerFactory.getLogger(JobStateStore.class);
    private static final String JOBS = "jobs";
    private static final String PRIVATE = "rwx------";
    private static final String SUBTREE = "cgroups.json";
    private static final Pattern JOB_FILE = Pattern.compile("([0-9a-f]{16})\\.json");

    private final Path main;
    private final Path spare;
    private final AtomicBoolean failing = new AtomicBoolean();
    private volatile boolean spareInUse;

    public JobStateStore(Path stateDir, Path spareDir) {
        main = stateDir;
        spare = spareDir;
        spareInUse = Files.isDirectory(spareDir);
    }

    public void save(JobState state) throws IOException {
        write(fileOf(state.record().facts().key()), JobStateJson.write(state));
    }

    /** The jobs that have a file, whether or not it can be read. */
    public Set<JobKey> keys() {
        Set<JobKey> keys = new HashSet<>();
        for (Path directory : List.of(main, spare)) {
            for (String name :
                    Objects.requireNonNullElse(directory.resolve(JOBS).toFile().list(), new String[0])) {
                Matcher file = JOB_FILE.matcher(name);
                if (file.matches()) {
                    keys.add(new JobKey(file.group(1)));
                }
            }
        }
        return keys;
    }

    /** Removes what an agent was writing as it died. */
    public void discardDrafts() {
        for (Path directory : List.of(main, spare)) {
            File[] drafts = directory
                    .resolve(JOBS)
                    .toFile()
                    .listFiles((parent, name) -> name.endsWith(AtomicFile.DRAFT_SUFFIX));
            Stream.ofNullable(drafts).flatMap(Stream::of).forEach(File::delete);
        }
    }

    public JobState load(JobKey key) throws IOException {
        Path file = newest(fileOf(key));
        try {
            return JobStateJson.readJob(read(file));
        } catch (IOException | IllegalArgumentException | Refusal unreadable) {
            String cause =
                    String.valueOf(unreadable.getMessage()).lines().findFirst().orElse("");
            throw new IOException("cannot read " + file + ": " + cause, unreadable);
        }
    }

    /** A file that cannot be deleted is found again by the next agent, which sees that the job has its record. */
    public void delete(JobKey key) {
        main.resolve(fileOf(key)).toFile().delete();
        if (spareInUse) {
            spare.resolve(fileOf(key)).toFile().delete();
        }
    }

    /** Keeps an unreadable file for the admin, under a name that no agent reads. */
    public void setAside(JobKey key) {
        Path file = newest(fileOf(key));
        file.toFile().renameTo(file.resolveSibling(key + ".unreadable").toFile());
    }

    public void saveSubtree(CgroupPaths subtree) throws IOException {
        write(SUBTREE, JobStateJson.write(subtree));
    }

    public CgroupPaths loadSubtree() {
        Path file = newest(SUBTREE);
        try {
            return Files.exists(file) ? JobStateJson.readSubtree(read(file)) : CgroupPaths.NONE;
        } catch (IOException | IllegalArgumentException unreadable) {
            LOG.warn("cannot read {}; looking for jobs in the usual place", file);
            return CgroupPaths.NONE;
        }
    }

    public void forgetSubtree() {
        main.resolve(SUBTREE).toFile().delete();
        spare.resolve(SUBTREE).toFile().delete();
    }

    private static String fileOf(JobKey key) {
        return JOBS + "/" + key + ".json";
    }

    private Path newest(String name) {
        return Files.exists(spare.resolve(name)) ? spare.resolve(name) : main.resolve(name);
    }

    private static String read(Path file) throws IOException {
        try (var in = Files.newInputStream(file, LinkOption.NOFOLLOW_LINKS)) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    private void write(String name, String text) throws IOException {
        byte[] bytes = text.getBytes(UTF_8);
        try {
            GuardedFiles.directory(main.resolve(JOBS), PRIVATE);
            if (!AtomicFile.overwrite(main.resolve(name), bytes)) {
                AtomicFile.replace(main.resolve(name), bytes);
            }
            if (spareInUse) {
                Files.deleteIfExists(spare.resolve(name));
            }
            failing.set(false);
        } catch (IOException failed) {
            if (!failing.getAndSet(true)) {
                LOG.error(
                        "cannot save job state in {}: {}; keeping it in {} meanwhile",
                        main,
                        FileFaults.withFile(failed),
                        spare);
            }
            spareInUse = true;
            GuardedFiles.directory(GuardedFiles.directory(spare, PRIVATE).resolve(JOBS), PRIVATE);
            AtomicFile.replace(spare.resolve(name), bytes);
        }
    }
}
