package org.cgwarden.cgroup.v2;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.base.Joiner;
import com.google.common.base.Splitter;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.io.FileUtils;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.PageCounters;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Readings that a real kernel will not give on demand, from a made-up directory. */
class V2JobCgroupTest {
    private static final CgroupName NAME = new CgroupName(new JobId("7"), new JobKey("0123456789abcdef"));

    @TempDir
    private Path root;

    @Test
    void aCgroupThatIsGoneHasNoFigures() {
        JobCgroup job = job(CgroupPaths.NONE);

        assertThat(job.counters().cpuTime()).isEmpty();
        assertThat(job.counters().sample()).isEqualTo(CounterSample.UNKNOWN);
        assertThat(job.counters().inForce()).isEqualTo(new KernelLimits(null, null, null, null));
        assertThat(job.processes()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "usage_usec", "usage_usec -5", "usage_usec 12x", "usage_usec 99999999999999999999"})
    void aCorruptCpuCounterIsUnknown(String text) throws IOException {
        write(NAME + "/cpu.stat", text);

        assertThat(job(CgroupPaths.NONE).counters().cpuTime()).isEmpty();
    }

    @Test
    void sharedMemoryIsNotCountedAsFileCache() throws IOException {
        write(
                NAME + "/memory.stat",
                "anon 100\nfile 70\nshmem 30\nfile_dirty 5\nfile_writeback 2\n"
                        + "kernel 10\nsock 2\nslab_reclaimable 4\npgfault 3\nthp_fault_alloc 1\n"
                        + "pgsteal 90\npgsteal_kswapd 20\npgsteal_proactive 10\n");
        write(NAME + "/memory.current", "180\n");

        assertThat(job(CgroupPaths.NONE).counters().sample().memory())
                .isEqualTo(new MemorySample(
                        new Size(100),
                        new Size(30),
                        new Size(40),
                        new Size(7),
                        new Size(12),
                        new Size(4),
                        new Size(180),
                        new PageCounters(
                                Host.pageSize().times(3 + Host.pageSize().bytes() / 8),
                                null,
                                null,
                                Host.pageSize().times(60))));
    }

    @Test
    void aWatchedJobLeavesOutSlurmsOwnProcessesAndSettings() throws IOException {
        write("job_7/step_batch/slurm/cgroup.procs", "10\n");
        write("job_7/step_batch/user/task_0/cgroup.procs", "11\n12\n");
        write("job_7/step_extern/user/task_special/cgroup.procs", "13\n");
        write("job_7/memory.max", "1048576\n");
        JobCgroup job = job(new CgroupPaths(Map.of(Controller.UNIFIED, root.resolve("job_7"))));

        write(NAME + "/memory.current", "0\n");
        write(NAME + "/memory.max", "");
        write(NAME + "/memory.swap.max", "");
        job.limitMemory(Size.mebibytes(8), Size.ZERO);

        assertThat(job.processes()).containsExactly(new Pid(11), new Pid(12));
        assertThat(job.counters().inForce().memory()).isEqualTo(Size.mebibytes(1));
    }

    @Test
    void inLsfsCgroupWhatStartedTheLauncherIsNotTheJobsEvenOnceThatHasLeft() throws IOException {
        Path launcher = Files.copy(Path.of("/bin/bash"), root.resolve("cgwarden"), StandardCopyOption.COPY_ATTRIBUTES);
        String script = "\"$0\" -c 'sleep 600 & echo $$ $!; read -r'; echo left; read -r";
        Process starter = new ProcessBuilder("/bin/bash", "-c", script, launcher.toString()).start();
        try (BufferedReader said = starter.inputReader(UTF_8)) {
            List<String> pids = Splitter.on(' ').splitToList(said.readLine());
            ProcessHandle command =
                    ProcessHandle.of(Long.parseLong(pids.get(1))).orElseThrow();
            try {
                String cgroup = "lsf/one/job.7.1.2";
                write(cgroup + "/leaf/cgroup.procs", starter.pid() + "\n" + String.join("\n", pids));
                JobCgroup job = job(new CgroupPaths(Map.of(Controller.UNIFIED, root.resolve(cgroup))));
                assertThat(job.processes()).containsExactly(new Pid((int) command.pid()));

                starter.getOutputStream().write('\n');
                starter.getOutputStream().flush();
                assertThat(said.readLine()).isEqualTo("left");
                write(cgroup + "/leaf/cgroup.procs", starter.pid() + "\n" + command.pid());

                assertThat(job.processes()).containsExactly(new Pid((int) command.pid()));
            } finally {
                command.destroyForcibly();
            }
        } finally {
            starter.destroyForcibly();
        }
    }

    @Test
    void inLsfsCgroupAnOwnersProgramIsNotSparedForBeingCalledCgwarden() throws IOException {
        assumeTrue(System.getProperty("user.name").equals("root"), "only root can give a file away");
        Path fake = Files.copy(Path.of("/bin/sleep"), root.resolve("cgwarden"), StandardCopyOption.COPY_ATTRIBUTES);
        Files.setAttribute(fake, "unix:uid", 1001);
        Process program = new ProcessBuilder(fake.toString(), "600").start();
        try {
            assertThat(jobsProcessesInLsfsCgroup(List.of(program.pid()))).containsExactly(program.pid());
        } finally {
            program.destroyForcibly();
        }
    }

    @Test
    void inLsfsCgroupADetachedProgramIsNotSparedForHavingStartedTheLauncher() throws IOException {
        Path launcher = Files.copy(Path.of("/bin/bash"), root.resolve("cgwarden"), StandardCopyOption.COPY_ATTRIBUTES);
        // The outer shell exits, and the inner one waits for that before it starts the launcher.
        String script = "(while [ -e /proc/$$ ]; do sleep 0.01; done;"
                + " \"$0\" -c 'echo $PPID $$; kill -STOP $$; true'; true) >\"$1\" &";
        Path said = Files.createFile(root.resolve("said"));
        new ProcessBuilder("/bin/bash", "-c", script, launcher.toString(), said.toString()).start();
        String line = await().until(() -> Files.readString(said), text -> text.endsWith("\n"));
        List<Long> pids =
                Splitter.on(' ').splitToStream(line.strip()).map(Long::valueOf).toList();
        try {
            assumeTrue(
                    ProcessTable.parentOf(new Pid(pids.get(0).intValue())).equals(Optional.of(new Pid(1))),
                    "a subreaper above the tests adopts their orphans");
            assertThat(jobsProcessesInLsfsCgroup(pids)).containsExactlyInAnyOrderElementsOf(pids);
        } finally {
            pids.forEach(pid -> ProcessHandle.of(pid).ifPresent(ProcessHandle::destroyForcibly));
        }
    }

    private List<Long> jobsProcessesInLsfsCgroup(List<Long> all) throws IOException {
        String cgroup = "lsf/one/job.7.1.2";
        write(cgroup + "/leaf/cgroup.procs", Joiner.on('\n').join(all));
        return job(new CgroupPaths(Map.of(Controller.UNIFIED, root.resolve(cgroup)))).processes().stream()
                .map(pid -> (long) pid.value())
                .toList();
    }

    private JobCgroup job(CgroupPaths foreign) {
        return new V2JobCgroup(root, NAME, foreign, true, new AncestorOomWatch(), null);
    }

    private void write(String file, String text) throws IOException {
        FileUtils.write(root.resolve(file).toFile(), text, UTF_8);
    }
}
