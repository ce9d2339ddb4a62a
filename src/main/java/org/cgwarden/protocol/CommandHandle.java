package org.cgwarden.protocol;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.OnOom;
import org.jspecify.annotations.Nullable;

/**
 * Names the command of a {@code run} or {@code exec}. The launcher shows it in its later requests, perhaps to another
 * agent. It grants nothing: the agent checks each request against its caller. Launchers that began before an upgrade
 * still hold this format, so parts may be added but never changed.
 *
 * @param asOwner whether the command runs as the job's owner, not as the caller
 */
public record CommandHandle(
        JobKey job,
        ProcessIdentity launcher,
        boolean asOwner,
        @Nullable OnOom onOom) {
    private static final Pattern SYNTAX =
            Pattern.compile("([0-9a-f]{16}) ([0-9]{1,9}) ([0-9]{1,18}) (owner|caller)(?: (job|process))?");

    public static CommandHandle parse(String text) {
        Matcher parts = SYNTAX.matcher(text);
        if (!parts.matches()) {
            throw Refusal.ofRequest("bad ticket " + Text.quote(text) + ": use the launcher that came with cgwarden");
        }
        Pid pid = new Pid(Integer.parseInt(parts.group(2)));
        return new CommandHandle(
                new JobKey(parts.group(1)),
                new ProcessIdentity(pid, Long.parseLong(parts.group(3))),
                parts.group(4).equals("owner"),
                parts.group(5) == null ? null : Keyword.parse(OnOom.class, parts.group(5)));
    }

    @Override
    public String toString() {
        return job + " " + launcher.pid() + " " + launcher.startTicks() + (asOwner ? " owner" : " caller")
                + (onOom == null ? "" : " " + onOom.word());
    }
}
