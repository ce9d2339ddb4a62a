package org.cgwarden.scheduler;

import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Mode;

/** Recorded answers of schedulers' commands, and the commands that were run to get them. */
public final class Fixtures implements Client.Runner {
    public static final Settings.Schedulers SETTINGS = settings(true);

    public final List<String> commands = new ArrayList<>();
    public final List<Map<String, String>> environments = new ArrayList<>();
    private final Map<String, Client.Reply> replies = new HashMap<>();

    public static Settings.Schedulers settings(boolean options) {
        Path bin = Path.of("/bin");
        return new Settings.Schedulers(
                Span.seconds(1),
                new Settings.Schedulers.Slurm(bin, options),
                new Settings.Schedulers.GridEngine(bin, options),
                new Settings.Schedulers.Lsf(bin, null, false, null, null));
    }

    public static Settings.Schedulers settings(Settings.Schedulers.Lsf lsf) {
        return new Settings.Schedulers(SETTINGS.timeout(), SETTINGS.slurm(), SETTINGS.gridEngine(), lsf);
    }

    public static JobFacts facts(Allocation job) {
        return new JobFacts(
                JobKey.random(),
                job.id(),
                job.attempt(),
                "node1",
                job.user(),
                new Uid(1000),
                job.queue(),
                job.origin(),
                1,
                Mode.ENFORCE,
                Instant.EPOCH,
                Labels.NONE);
    }

    public void answer(String program, int status, String output) {
        replies.put("/bin/" + program, new Client.Reply(program, status, output));
    }

    @Override
    public Client.Reply run(List<String> command, Map<String, String> environment) {
        commands.add(String.join(" ", command));
        environments.add(environment);
        return Optional.ofNullable(replies.get(command.get(0))).orElseThrow(() -> Refusal.ofNode("no answer"));
    }
}
