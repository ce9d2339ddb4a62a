package org.cgwarden.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Maps;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.util.Collection;
import java.util.Map;
import org.cgwarden.linux.process.ThisProcess;
import org.cgwarden.model.host.Uid;
import org.cgwarden.protocol.Caller;

/** The user of this JVM. */
public final class LocalCaller implements Caller, AutoCloseable {
    private final PrintWriter out = new PrintWriter(new FileOutputStream(FileDescriptor.out), false, UTF_8);
    private final PrintWriter err = new PrintWriter(new FileOutputStream(FileDescriptor.err), true, UTF_8);

    @Override
    public Uid uid() {
        return ThisProcess.uid();
    }

    /** Without an agent, the files' permissions decide what any other user can read. */
    @Override
    public boolean isTrusted() {
        return uid().isRoot();
    }

    @Override
    public Map<String, String> environment(Collection<String> names) {
        return Map.copyOf(Maps.filterKeys(System.getenv(), names::contains));
    }

    @Override
    public boolean onTerminal() {
        return ThisProcess.writesToTerminal();
    }

    @Override
    public int columns() {
        return ThisProcess.terminalColumns();
    }

    @Override
    public PrintWriter out() {
        return out;
    }

    @Override
    public PrintWriter err() {
        return err;
    }

    @Override
    public void close() {
        out.flush();
        err.flush();
    }
}
