package org.cgwarden.cli.common;

import org.cgwarden.model.job.OnOom;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The owner's choice of what dies when memory runs out. */
public final class OnOomOption {
    @Option(
            names = "--on-oom",
            paramLabel = "WHAT",
            description = "What to kill at the memory limit: job (all of it) or process (one).")
    private @Nullable OnOom onOom;

    public @Nullable OnOom value() {
        return onOom;
    }
}
