package org.cgwarden.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Preconditions;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.function.IOFunction;
import org.cgwarden.lifecycle.JobState;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Inode;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.Refusal;
import org.cgwarden.record.GuardedFiles;
import org.cgwarden.tools.AtomicFile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The state of running jobs, one file each, replaced atomically. While the state directory fails or hangs, files go to a
 * spare one in memory.
 */
public final class JobStateStore implements StateStore {
    private static final Logger LOG = LoggerFactory.getLogger(JobStateStore.class);
    private static final String JOBS = "jobs";
    private static final String PRIVATE = "rwx------";
    private static final String SUBTREE = "cgroups.json";
    private static final Pattern JOB_FILE = Pattern.compile("([0-9a-f]{16})\\.json");

    private final Path main;
    private final Path spare;
    private final Set<Path> failing = ConcurrentHashMap.newKeySet();

    public JobStateStore(Path stateDir, Path spareDir) {
        main = stateDir;
        spare = spareDir;
    }

    @Override
    public void save(JobState state, boolean toSpare) throws IOException {
        if (toSpare && failing.add(main)) {
            LOG.error("{} does not answer; keeping job state in {} meanwhile", main, spare);
        }
        write(toSpare ? spare : main, fileOf(state.record().facts().key()), JobStateJson.write(state));
    }

    /** The later copy goes last, or a crash in between would bring back a job that has its record. */
    @Override
    public void delete(JobKey key) throws IOException {
        List<Path> copies = copiesOf(fileOf(key));
        for (Path file : copies.size() > 1 && revisionOf(copies.get(0)) > revisionOf(copies.get(1))
                ? Lists.reverse(copies)
                : copies) {
            Files.deleteIfExists(file);
        }
    }

    private static long revisionOf(Path file) throws IOException {
        try {
            return read(file, JobStateJson::readJob).revision();
        } catch (Damaged unreadable) {
            return -1;
        }
    }

    @Override
    public Set<JobKey> keys() {
        return files().map(JOB_FILE::matcher)
                .filter(Matcher::matches)
                .map(file -> new JobKey(file.group(1)))
                .collect(Collectors.toSet());
    }

    /** Removes what an agent was writing as it died. */
    public void discardDrafts() {
        files().filter(name -> name.endsWith(AtomicFile.DRAFT_SUFFIX))
                .forEach(name -> Stream.of(main, spare)
                        .forEach(place ->
                                place.resolve(JOBS).resolve(name).toFile().delete()));
    }

    private Stream<String> files() {
        return Stream.of(main, spare)
                .map(place -> place.resolve(JOBS))
                .filter(jobs -> Files.isDirectory(jobs, LinkOption.NOFOLLOW_LINKS))
                .flatMap(jobs -> namesIn(jobs).stream());
    }

    private static List<String> namesIn(Path jobs) {
        try (Stream<Path> files = Files.list(jobs)) {
            return files.map(file -> String.valueOf(file.getFileName())).toList();
        } catch (IOException failed) {
            throw Refusal.ofNode("cannot list the jobs in " + FileFaults.withFile(failed) + ": mend that", failed);
        }
    }

    @Override
    public JobState load(JobKey key) throws IOException {
        JobState latest = null;
        Damaged damage = null;
        for (Path file : copiesOf(fileOf(key))) {
            try {
                JobState copy = read(file, JobStateJson::readJob);
                latest = latest != null && latest.revision() > copy.revision() ? latest : copy;
            } catch (Damaged failed) {
                damage = failed;
            }
        }
        // The damaged copy may be the later, and have raised a limit. Only a verdict is final.
        if (damage != null && (latest == null || latest.record().verdict() == null)) {
            throw damage;
        }
        if (latest == null) {
            throw new Damaged("job " + key + " has no state", new NoSuchFileException(fileOf(key)));
        }
        return latest;
    }

    @Override
    public boolean hasSpare(JobKey key) {
        return KernelFiles.mayExist(spare.resolve(fileOf(key)));
    }

    @Override
    public void setAside(JobKey key, boolean toBeReplaced) {
        for (Path file : copiesOf(fileOf(key))) {
            Path aside = file.resolveSibling(key + ".unreadable");
            try {
                if (toBeReplaced) {
                    Files.copy(file, aside, StandardCopyOption.REPLACE_EXISTING, LinkOption.NOFOLLOW_LINKS);
                } else {
                    Files.move(file, aside, StandardCopyOption.REPLACE_EXISTING);
                }
            } catch (IOException failed) {
                LOG.warn("cannot keep {}", FileFaults.withFile(failed));
            }
        }
    }

    public void saveSubtree(CgroupPaths subtree) throws IOException {
        try {
            write(main, SUBTREE, JobStateJson.write(subtree));
            Files.deleteIfExists(spare.resolve(SUBTREE));
        } catch (IOException failed) {
            write(spare, SUBTREE, JobStateJson.write(subtree));
        }
    }

    public CgroupPaths loadSubtree() {
        Path file = Iterables.getLast(copiesOf(SUBTREE), null);
        try {
            return file == null ? CgroupPaths.NONE : read(file, JobStateJson::readSubtree);
        } catch (IOException unreadable) {
            LOG.warn("cannot read {}; looking for jobs in the usual place", file);
            return CgroupPaths.NONE;
        }
    }

    public void forgetSubtree() {
        copiesOf(SUBTREE).forEach(file -> file.toFile().delete());
    }

    private static String fileOf(JobKey key) {
        return JOBS + "/" + key + ".json";
    }

    /** Those that may exist, the spare one last. */
    private List<Path> copiesOf(String name) {
        return Stream.of(main.resolve(name), spare.resolve(name))
                .filter(KernelFiles::mayExist)
                .toList();
    }

    /** A file that is not the agent's own may have been planted while others could write there. */
    private static <T> T read(Path file, IOFunction<String, T> decoder) throws IOException {
        boolean own = Inode.of(file).isGuardedFile();
        byte[] bytes = own ? Files.readAllBytes(file) : null;
        try {
            Preconditions.checkArgument(bytes != null, "it is not a plain file of root's");
            return decoder.apply(new String(bytes, UTF_8));
        } catch (IOException | IllegalArgumentException | ArithmeticException | Refusal unreadable) {
            throw new Damaged(
                    "cannot read " + file + ": "
                            + String.valueOf(unreadable.getMessage())
                                    .lines()
                                    .findFirst()
                                    .orElse(""),
                    unreadable);
        }
    }

    private void write(Path place, String name, String text) throws IOException {
        byte[] bytes = text.getBytes(UTF_8);
        try {
            GuardedFiles.directory(
                    (place.equals(main) ? main : GuardedFiles.directory(spare, PRIVATE)).resolve(JOBS), PRIVATE);
            if (!PaddedFile.overwrite(place.resolve(name), bytes)) {
                PaddedFile.replace(place.resolve(name), bytes);
            }
            failing.remove(place);
        } catch (IOException failed) {
            if (failing.add(place)) {
                String meanwhile = place.equals(main)
                        ? "keeping it in " + spare + " meanwhile"
                        : "limits hold while this agent runs";
                LOG.error("cannot save job state in {}: {}; {}", place, FileFaults.withFile(failed), meanwhile);
            }
            throw failed;
        }
    }
}
