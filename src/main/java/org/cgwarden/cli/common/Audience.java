package org.cgwarden.cli.common;

import com.google.common.collect.Lists;
import java.util.List;
import java.util.Map;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.protocol.Caller;
import org.cgwarden.report.layout.Lines;
import org.jspecify.annotations.Nullable;

/** What a caller may see of jobs, and how it is shown to them. */
public record Audience(Caller caller) {
    /** Null for a caller who sees every job. */
    @Nullable
    public Uid onlyOwner() {
        return caller.isTrusted() ? null : caller.uid();
    }

    public boolean maySee(JobRecord job) {
        return caller.isTrusted() || job.facts().uid().equals(caller.uid());
    }

    public boolean wantsColour() {
        if (!caller.onTerminal()) {
            return false;
        }
        Map<String, String> environment = caller.environment(List.of("NO_COLOR", "TERM"));
        return environment.getOrDefault("NO_COLOR", "").isEmpty() && !"dumb".equals(environment.get("TERM"));
    }

    /** How wide a table may be. A pipe or a file takes any width. */
    public int width() {
        if (!caller.onTerminal()) {
            return Integer.MAX_VALUE;
        }
        return caller.columns() > 0 ? caller.columns() : Lines.WIDTH;
    }

    /** Words for "no job of yours". They are the same whether the job is somebody else's or does not exist. */
    public String ofTheirs() {
        return caller.isTrusted() ? "" : " of yours";
    }

    public void warn(String message) {
        caller.err().println("cgwarden: " + message);
    }

    /** Draws the text's charts in plain ASCII, unless the caller's locale is UTF-8. */
    public String fit(String text) {
        if (!Lines.needsUnicode(text)) {
            return text;
        }
        List<String> names = List.of("LC_ALL", "LC_CTYPE", "LANG");
        Map<String, String> environment = caller.environment(Lists.asList("TERM", names.toArray(String[]::new)));
        String locale = names.stream()
                .map(name -> environment.getOrDefault(name, ""))
                .filter(value -> !value.isEmpty())
                .findFirst()
                .orElse("");
        // The console's font has no blocks.
        return Lines.forLocale(
                caller.onTerminal() && environment.getOrDefault("TERM", "").matches("dumb|linux|vt[0-9]+")
                        ? "C"
                        : locale,
                text);
    }
}
