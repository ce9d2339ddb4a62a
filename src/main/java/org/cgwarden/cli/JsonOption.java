package org.cgwarden.cli;

import java.util.function.Supplier;
import org.cgwarden.model.JobRecord;
import org.cgwarden.store.RecordJson;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --json} for a command that acts on one job. */
final class JsonOption {
    @Option(names = "--json", description = "Print the job as a JSON object.")
    private boolean json;

    void print(Caller caller, @Nullable JobRecord job, Supplier<String> text) {
        String line = !json ? text.get() : job == null ? "null" : RecordJson.toJson(job);
        if (!line.isEmpty()) {
            caller.out().println(line.stripTrailing());
        }
    }

    boolean isSet() {
        return json;
    }
}
