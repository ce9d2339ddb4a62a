package org.cgwarden.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.Span;
import org.cgwarden.model.usage.OomTestimony;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows the kernel's log for OOM kills, on the event thread. The log wakes the agent, names processes and can cast
 * doubt on a verdict, but is never the evidence for one.
 */
@Singleton
public final class KernelLog {
    private static final Logger LOG = LoggerFactory.getLogger(KernelLog.class);
    private static final int SEEK_END = 2;
    private static final int LINES_AT_A_TIME = 128;

    /** The kernel's own lines have a priority below 8. */
    private static final Pattern RECORD = Pattern.compile("[0-7],[^;]*;(.*)");

    private final EventLoop loop;
    private final OomReports reports = new OomReports(Host.pageSize());
    private final byte[] buffer = new byte[8192];
    private @Nullable Fd log;
    private Consumer<OomReports.Hint> onKill = hint -> {};

    @Inject
    KernelLog(EventLoop loop) {
        this.loop = loop;
    }

    /** When the whole host runs out of memory, cgroup v1 sends no notification. Only the log tells of that kill. */
    public void follow(Consumer<OomReports.Hint> handler) {
        onKill = handler;
        try {
            Fd opened = Fd.toRead(Path.of("/dev/kmsg"));
            Native.C.lseek(opened.number(), 0, SEEK_END);
            loop.watch(opened, Fd.READABLE, this::read);
            log = opened;
        } catch (SystemError refused) {
            LOG.info(
                    "{}: a memory kill may name no program, and on cgroup v1 one for the host's sake may be noticed late",
                    refused.getMessage());
        }
    }

    /** Reads the log's new lines, and then answers as {@link OomReports#about} does. */
    public OomTestimony about(List<String> cgroups, Span since) {
        boolean whole = read();
        OomTestimony said = reports.about(cgroups, since);
        return whole ? said : new OomTestimony(said.own(), List.of());
    }

    /** Reads the log's new lines, and then answers as {@link OomReports#hostRanOutAt} does. */
    public @Nullable Span hostRanOutAt() {
        // The unread lines may be the host's long report.
        return read() ? reports.hostRanOutAt() : Span.sinceBoot();
    }

    /** Reads some lines, and returns whether none is left. */
    @CanIgnoreReturnValue
    private boolean read() {
        int length = 1;
        try {
            for (int left = LINES_AT_A_TIME; left > 0 && length > 0 && log != null; left--) {
                length = log.read(buffer);
                Matcher line = RECORD.matcher(new String(buffer, 0, Math.max(0, length), UTF_8));
                if (line.lookingAt()) {
                    reports.take(line.group(1), Span.sinceBoot()).ifPresent(this::tell);
                }
            }
        } catch (SystemError overrun) {
            reports.skip(Span.sinceBoot());
            tell(OomReports.Hint.LOST);
        }
        return length <= 0;
    }

    /** Queues the hint, because the log is also read in the middle of a look at a job. */
    private void tell(OomReports.Hint hint) {
        loop.execute(() -> onKill.accept(hint));
    }
}
