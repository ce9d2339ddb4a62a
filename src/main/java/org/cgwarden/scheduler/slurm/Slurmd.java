package org.cgwarden.scheduler.slurm;

import com.google.common.collect.Streams;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.linux.process.RootsProgram;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Uid;

/** The node's running slurmd, which shows where Slurm is installed if that is not a usual place. */
public record Slurmd(Pid pid, Path program) {
    private static final Pattern CONF_OPTION = Pattern.compile("\\x00-[A-Za-z]*?f\\x00?(/[^\\x00]+)");

    /** Finds root's slurmd. The search reads every process, so callers should keep the answer. */
    public static Optional<Slurmd> running() {
        return ProcessHandle.allProcesses()
                .map(process -> new Pid((int) process.pid()))
                .flatMap(pid -> KernelFiles.link(ProcessTable.file(pid, "exe")).stream()
                        // In Debian, slurmd is a link to slurmd-wlm.
                        .filter(program -> program.matches(".*/slurmd(-wlm)?( \\(deleted\\))?"))
                        .map(program -> new Slurmd(pid, Path.of(program))))
                .filter(found -> ProcessTable.belongsWhollyTo(found.pid, Uid.ROOT))
                .findFirst();
    }

    /** The folder of the commands that were installed with slurmd. Empty if anyone but root can change them. */
    Optional<Path> binDir() {
        return Optional.of(program.resolveSibling("../bin").normalize())
                .filter(bin -> RootsProgram.objection(bin.resolve("squeue")).isEmpty());
    }

    /** The paths at which slurmd's slurm.conf may lie, the likeliest first. */
    Stream<String> confs() {
        return Streams.concat(
                CONF_OPTION.matcher(ProcessTable.title(pid)).results().map(option -> option.group(1)),
                ProcessTable.variables(pid, Set.of(SlurmClient.CONF)).values().stream(),
                Stream.of(
                        program.resolveSibling("../etc/slurm.conf").normalize().toString()));
    }
}
