package org.cgwarden.state;

import com.google.common.base.Preconditions;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.function.IOFunction;
import org.apache.commons.io.function.IOSupplier;
import org.cgwarden.lifecycle.JobState;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.state.StateFiles.File;
import org.cgwarden.state.StateFiles.Place;
import org.cgwarden.tools.AtomicFile;
import org.cgwarden.tools.LogOnce;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The state of jobs, one file each. While the state directory fails or hangs, the files go to a spare one in memory.
 */
public final class JobStateStore {
    static final String JOBS = "jobs";
    private static final Logger LOG = LoggerFactory.getLogger(JobStateStore.class);
    private static final String SUBTREE = "cgroups.json";
    private static final String SET_ASIDE = ".unreadable";
    private static final Pattern JOB_FILE = Pattern.compile(JOBS + "/([0-9a-f]{16})\\.json");

    /** A file that was read, and holds no state that this release knows. */
    public static final class Damaged extends IOException {
        Damaged(String message) {
            super(message);
        }
    }

    private final StateFiles files;
    private final LogOnce faults = new LogOnce(LOG);

    public JobStateStore(StateFiles files) {
        this.files = files;
    }

    /** Two saves of a job to one place must not overlap. */
    public void save(JobState state, boolean toSpare) throws IOException {
        if (toSpare) {
            faults.error(
                    Place.MAIN,
                    "{} does not answer; keeping job state in {} meanwhile",
                    pathOf(Place.MAIN),
                    pathOf(Place.SPARE));
        }
        write(
                new File(
                        toSpare ? Place.SPARE : Place.MAIN,
                        nameOf(state.record().facts().key())),
                () -> JobStateJson.write(state));
    }

    /**
     * Deletes the job's files. The newer copy goes last, or a crash in between would bring back a job that is already
     * recorded.
     */
    public void delete(JobKey key) throws IOException {
        List<File> copies = copiesOf(nameOf(key));
        boolean mainIsLater = copies.size() > 1 && revisionOf(copies.get(0)) > revisionOf(copies.get(1));
        for (File file : Iterables.concat(
                copiesOf(JOBS + "/" + key + SET_ASIDE), mainIsLater ? Lists.reverse(copies) : copies)) {
            files.delete(file);
        }
    }

    private long revisionOf(File file) throws IOException {
        try {
            return read(file, JobStateJson::readJob).revision();
        } catch (Damaged unreadable) {
            return -1;
        }
    }

    /** The jobs that have a file, whether or not it can be read. */
    public Set<JobKey> keys() {
        return files.list(JOBS).stream()
                .map(file -> JOB_FILE.matcher(file.name()))
                .filter(Matcher::matches)
                .map(name -> new JobKey(name.group(1)))
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }

    /**
     * Removes what an agent was writing as it died, and the damaged files of jobs that were over when they were found.
     */
    public void discardLeftovers() {
        for (File file : files.list(JOBS)) {
            boolean stale = file.name().endsWith(SET_ASIDE)
                    && copiesOf(file.name().replace(SET_ASIDE, ".json")).isEmpty();
            if (stale || file.name().endsWith(AtomicFile.DRAFT_SUFFIX)) {
                tryToDelete(file);
            }
        }
    }

    /** The later of the job's copies. */
    public JobState load(JobKey key) throws IOException {
        JobState latest = null;
        Damaged damage = null;
        for (File file : copiesOf(nameOf(key))) {
            try {
                JobState copy = read(file, JobStateJson::readJob);
                latest = latest != null && latest.revision() > copy.revision() ? latest : copy;
            } catch (Damaged failed) {
                damage = failed;
            }
        }
        // The damaged copy may be the newer one, and may hold a raised limit. So the other copy is used only if it has
        // a verdict, which is final.
        if (latest == null || (damage != null && latest.record().verdict() == null)) {
            throw Objects.requireNonNullElseGet(damage, () -> new Damaged("job " + key + " has no state"));
        }
        return latest;
    }

    /** Whether the job has a spare copy, which may be an old one that stands in for a damaged later one. */
    public boolean hasSpare(JobKey key) {
        return files.mayExist(new File(Place.SPARE, nameOf(key)));
    }

    /**
     * Keeps a damaged state for the admin, under a name that no agent reads. The original stays if it is to be
     * replaced.
     */
    public void setAside(JobKey key, boolean toBeReplaced) {
        for (File file : copiesOf(nameOf(key))) {
            try {
                files.copy(file, new File(file.place(), JOBS + "/" + key + SET_ASIDE));
            } catch (IOException failed) {
                LOG.warn("cannot keep {}", FileFaults.withFile(failed));
            }
            // Only the state directory's copy is sure to be overwritten.
            if (!toBeReplaced || file.place() == Place.SPARE) {
                tryToDelete(file);
            }
        }
    }

    public void saveSubtree(CgroupPaths subtree) throws IOException {
        try {
            write(new File(Place.MAIN, SUBTREE), () -> JobStateJson.write(subtree));
            files.delete(new File(Place.SPARE, SUBTREE));
        } catch (IOException failed) {
            write(new File(Place.SPARE, SUBTREE), () -> JobStateJson.write(subtree));
        }
    }

    public CgroupPaths loadSubtree() {
        File file = Iterables.getLast(copiesOf(SUBTREE), null);
        try {
            return file == null ? CgroupPaths.NONE : read(file, JobStateJson::readSubtree);
        } catch (IOException unreadable) {
            LOG.warn("{}; looking for jobs in the usual place", FileFaults.withFile(unreadable));
            return CgroupPaths.NONE;
        }
    }

    public void forgetSubtree() {
        copiesOf(SUBTREE).forEach(this::tryToDelete);
    }

    private static String nameOf(JobKey key) {
        return JOBS + "/" + key + ".json";
    }

    private String pathOf(Place place) {
        return files.pathOf(new File(place, ""));
    }

    /** The copies of the file that may exist: the main one, and then the spare one. */
    private List<File> copiesOf(String name) {
        return Stream.of(new File(Place.MAIN, name), new File(Place.SPARE, name))
                .filter(files::mayExist)
                .toList();
    }

    private void tryToDelete(File file) {
        try {
            files.delete(file);
        } catch (IOException failed) {
            LOG.warn("cannot remove {}", FileFaults.withFile(failed));
        }
    }

    private <T> T read(File file, IOFunction<String, T> decoder) throws IOException {
        String text = files.read(file);
        try {
            Preconditions.checkArgument(text != null, "it is not a plain file of root's");
            return decoder.apply(text);
        } catch (IOException | RuntimeException unreadable) {
            throw new Damaged("cannot read " + files.pathOf(file) + ": "
                    + String.valueOf(unreadable.getMessage())
                            .lines()
                            .findFirst()
                            .orElse(""));
        }
    }

    private void write(File file, IOSupplier<String> text) throws IOException {
        try {
            files.write(file, text);
            faults.clear(file.place());
        } catch (IOException failed) {
            String meanwhile = file.place() == Place.MAIN
                    ? "keeping it in " + pathOf(Place.SPARE) + " meanwhile"
                    : "limits hold while this agent runs";
            faults.error(
                    file.place(),
                    "cannot save job state in {}: {}; {}",
                    pathOf(file.place()),
                    FileFaults.withFile(failed),
                    meanwhile);
            throw failed;
        }
    }
}
