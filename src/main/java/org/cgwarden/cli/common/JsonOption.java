package org.cgwarden.cli.common;

import java.util.function.Supplier;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.protocol.Caller;
import org.cgwarden.record.json.RecordJson;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --json} for a command that acts on one job. */
public final class JsonOption {
    @Option(names = "--json", description = "Print the job as a JSON object.")
    private boolean json;

    public void print(Caller caller, @Nullable JobRecord job, Supplier<String> text) {
        String line = !json ? new Audience(caller).fit(text.get()) : job == null ? "null" : RecordJson.toJson(job);
        if (!line.isEmpty()) {
            caller.out().println(line.stripTrailing());
        }
    }

    public boolean isSet() {
        return json;
    }
}
