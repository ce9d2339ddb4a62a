package org.cgwarden.cli.admin;

import com.google.common.base.Strings;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import org.cgwarden.record.Progress;

/** One line on a terminal that tells how far a task has come, and the faults that it met. */
final class ProgressLine implements Progress, AutoCloseable {
    private static final long PAUSE_NANOS = Span.millis(200).nanos();

    private final Caller caller;
    private final String deed;
    private long shownAt = System.nanoTime() - PAUSE_NANOS;
    private int width;
    private boolean faulty;

    ProgressLine(Caller caller, String deed) {
        this.caller = caller;
        this.deed = deed;
    }

    @Override
    public void reached(double share, long records) {
        if (System.nanoTime() - shownAt >= PAUSE_NANOS && caller.onTerminal()) {
            shownAt = System.nanoTime();
            show(deed + ": " + (int) (100 * share) + "%, " + Text.count(records, "record"));
        }
    }

    void fault(String message) {
        close();
        faulty = true;
        caller.err().println("cgwarden: " + Text.printable(message));
    }

    int status() {
        return faulty ? Status.REFUSED : Status.OK;
    }

    private void show(String text) {
        caller.out().print(Strings.padEnd(text, width, ' ') + "\r");
        caller.out().flush();
        width = text.length();
    }

    @Override
    public void close() {
        if (width > 0) {
            show("");
        }
    }
}
