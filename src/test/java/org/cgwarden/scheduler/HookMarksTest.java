package org.cgwarden.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.cgwarden.model.job.JobId;
import org.cgwarden.scheduler.lsf.LsfAdapter;
import org.cgwarden.scheduler.pbs.PbsAdapter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HookMarksTest {
    private final Fixtures lsf = new Fixtures();

    @TempDir
    Path marks;

    private void mark(String job, String variables, String... others) throws IOException {
        Files.writeString(marks.resolve(job + ".job"), variables.replace(' ', '\0') + '\0');
        for (String suffix : others) {
            Files.createFile(marks.resolve(job + "." + suffix));
        }
    }

    private List<String> leftBy(SchedulerAdapter adapter) {
        new HookMarks(marks, scheduler -> adapter, new JobId("9")::equals).keepRemovingOutlived();
        return List.of(marks.toFile().list());
    }

    private LsfAdapter lsfAdapter(Client.Runner runner) {
        return new LsfAdapter(() -> Fixtures.SETTINGS, runner, Path.of("/proc/sys/kernel/hostname"));
    }

    @Test
    void everyMarkOfAJobThatIsOverGoesAndNoOther(@TempDir Path home) throws IOException {
        Files.createFile(Files.createDirectories(home.resolve("mom_priv/jobs")).resolve("7.head.east.JB"));
        mark("pbs-7.head", "PBS_JOBID=7.head PBS_MOM_HOME=" + home, "seen", "suspended", "deleted", "refused");
        mark("pbs-7.head.east", "PBS_JOBID=7.head.east PBS_MOM_HOME=" + home, "untouched");

        assertThat(leftBy(new PbsAdapter(marks)))
                .containsExactlyInAnyOrder("pbs-7.head.east.job", "pbs-7.head.east.untouched");
    }

    @Test
    void theSchedulerIsNotAskedAboutAJobThatTheAgentHolds() throws IOException {
        mark("lsf-9", "LSB_JOBID=9", "seen");
        mark("lsf-8.2", "LSB_JOBID=8 LSB_JOBINDEX=2", "refused");
        lsf.answer("bjobs", 0, "DONE\n");

        assertThat(leftBy(lsfAdapter(lsf))).containsExactlyInAnyOrder("lsf-9.job", "lsf-9.seen");
        assertThat(lsf.commands)
                .filteredOn(command -> command.contains("stat"))
                .containsExactly("/bin/bjobs -noheader -o stat 8[2]");
    }

    @Test
    void aSilentSchedulerIsAskedOnceAndCostsNoMark() throws IOException {
        mark("lsf-7", "LSB_JOBID=7", "untouched");
        mark("lsf-8", "LSB_JOBID=8", "refused");

        assertThat(leftBy(lsfAdapter(lsf))).hasSize(4);
        assertThat(lsf.commands).hasSize(1);
    }

    @Test
    void theMarksOfAnAttemptThatBeginsDuringTheQuestionStay() throws IOException {
        mark("lsf-7", "LSB_JOBID=7", "refused");
        lsf.answer("bjobs", 0, "PEND\n");
        Client.Runner meanwhile = (command, environment) -> {
            marks.resolve("lsf-7.job").toFile().setLastModified(System.currentTimeMillis() + 1000);
            return lsf.run(command, environment);
        };

        assertThat(leftBy(lsfAdapter(meanwhile))).hasSize(2);
    }
}
