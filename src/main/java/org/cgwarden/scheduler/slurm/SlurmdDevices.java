package org.cgwarden.scheduler.slurm;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import com.google.common.io.MoreFiles;
import com.google.common.util.concurrent.UncheckedExecutionException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.scheduling.HostList;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.SchedulerText;

/**
 * The device files behind Slurm's GPU indexes, as {@code slurmd -G} lists them. Only slurmd can tell, because the order
 * depends on slurm.conf, on gres.conf, and on what AutoDetect finds. The command fails on a dynamic node that
 * slurm.conf does not list. The agent then records no GPU, confines nothing, and logs why.
 */
final class SlurmdDevices {
    private static final Pattern GPU = Pattern.compile("Gres Name=gpu Type=\\S+ Count=([0-9]+) .*?\\bFile=(\\S+)");
    private static final Pattern FILE = Pattern.compile("([^,\\[]+)(\\[[^\\]]*\\])?([^,]*)");

    /** With AutoDetect, slurmd asks the driver, which is slow. Jobs that start together share one answer. */
    private static final Cache<List<Object>, List<List<Path>>> RECENT = CacheBuilder.newBuilder()
            .expireAfterWrite(Duration.ofSeconds(30))
            .maximumSize(8)
            .build();

    private SlurmdDevices() {}

    /** Each GPU's files, in the order of Slurm's indexes. Refuses if slurmd does not list them. */
    static List<List<Path>> of(SlurmClient slurm, SlurmConf conf, String node) {
        try {
            return RECENT.get(List.of(conf, node), () -> parse(ask(slurm, conf, node)));
        } catch (ExecutionException | UncheckedExecutionException failed) {
            throw Refusal.ofNode(
                    String.valueOf(Objects.requireNonNullElse(failed.getCause(), failed)
                            .getMessage()),
                    failed);
        }
    }

    /**
     * Runs slurmd -G. Even with -G, slurmd writes to its log and its spool, and older releases set up cgroup v2 around
     * themselves. So slurmd gets a temporary folder with links to the site's files, and a cgroup plugin that does
     * nothing at its start.
     */
    private static String ask(SlurmClient slurm, SlurmConf conf, String node) throws IOException {
        Path real = conf.file().toAbsolutePath();
        Path own = Files.createTempDirectory("cgwarden-slurmd");
        try {
            for (String name : KernelFiles.names(real.resolveSibling(".")).toList()) {
                if (!name.equals("cgroup.conf")) {
                    Files.createSymbolicLink(own.resolve(name), real.resolveSibling(name));
                }
            }
            Path log = Files.createTempDirectory(own, "spool").resolve("log");
            // Slurm would report a key that is given twice to syslog, as an error.
            String text = SchedulerText.read(real)
                    .orElse("")
                    .replaceAll("(?im)^\\s*Slurmd(SpoolDir|LogFile)\\s*=\\s*(\"[^\"]*\"|\\S*)", "")
                    .replaceAll(
                            "(?im)^\\s*include\\s+\"?(?=[^/\\s\"])",
                            "$0" + Matcher.quoteReplacement(real.getParent() + "/"));
            Path main = Files.writeString(
                    Files.createTempFile(own, "slurm", ".conf"),
                    text + "\nSlurmdSpoolDir=" + log.getParent() + "\nSlurmdLogFile=" + log + "\n");
            Client.Reply reply = list(slurm, main, node, "disabled");
            // Slurm 22.05 does not know CgroupPlugin=disabled.
            reply = reply.status() == 0 ? reply : list(slurm, main, node, "cgroup/v1");
            if (reply.status() != 0) {
                String said = reply.output().isBlank() ? SchedulerText.read(log).orElse("") : reply.output();
                throw Refusal.ofNode("slurmd -G failed with "
                        + Text.quote(Streams.findLast(said.lines()).orElse("")));
            }
            return reply.output();
        } finally {
            MoreFiles.deleteRecursively(own);
        }
    }

    private static Client.Reply list(SlurmClient slurm, Path main, String node, String plugin) throws IOException {
        Files.writeString(main.resolveSibling("cgroup.conf"), "CgroupPlugin=" + plugin + "\n");
        // slurmd lies beside Slurm's commands, in ../sbin from there, or in /usr/sbin.
        Path beside = Path.of(Client.locate(slurm.binDir(), "slurmd"));
        Path squeue = Path.of(Client.locate(slurm.binDir(), "squeue"));
        String slurmd = Stream.of(beside, squeue.resolveSibling("../sbin/slurmd"))
                .filter(Files::isExecutable)
                .map(Path::toString)
                .findFirst()
                .orElse("/usr/sbin/slurmd");
        return slurm.runner().run(List.of(slurmd, "-G", "-N", node), Map.of(SlurmClient.CONF, main.toString()));
    }

    /** The lines are in the order of the indexes. Their own "Index" is only the number in the file's name. */
    private static List<List<Path>> parse(String output) {
        List<List<Path>> gpus = new ArrayList<>();
        for (MatchResult line : GPU.matcher(output).results().toList()) {
            List<Path> files = FILE.matcher(line.group(2))
                    .results()
                    .flatMap(SlurmdDevices::expand)
                    .toList();
            gpus.addAll(line.group(1).equals("1") ? List.of(files) : Lists.partition(files, 1));
        }
        // Slurm 22.05 can split a slice's files into GPUs of their own, and then disagrees with its controller.
        if (gpus.stream().anyMatch(files -> files.stream().allMatch(SlurmdDevices::isCapability))) {
            throw Refusal.ofNode("slurmd -G lists a MIG capability as a GPU");
        }
        return gpus;
    }

    private static Stream<Path> expand(MatchResult file) {
        List<String> numbers = file.group(2) == null ? List.of("") : new HostList(file.group(2)).names();
        return numbers.stream().map(number -> Path.of(file.group(1) + number + file.group(3)));
    }

    static boolean isCapability(Path file) {
        return file.toString().contains("nvidia-cap");
    }
}
