package org.cgwarden.policy;

import org.cgwarden.model.limit.Source;

/** Where the configuration states something. */
public record ConfigLocation(String file, int line) {
    /** This place as the source of a limit. {@code block} names the enclosing block, such as a rule. */
    Source sourceIn(String block) {
        return Source.named(block + " (" + this + ")");
    }

    @Override
    public String toString() {
        return file + ":" + line;
    }
}
