package org.cgwarden.linux.process;

import java.net.URI;
import java.nio.file.Path;
import org.cgwarden.linux.Abi;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.Native;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Uid;

/** The agent's own process. */
public final class ThisProcess {
    private static final int STANDARD_OUTPUT = 1;
    private static final int STANDARD_ERROR = 2;

    private ThisProcess() {}

    public static Pid pid() {
        return new Pid((int) ProcessHandle.current().pid());
    }

    public static Uid uid() {
        return new Uid(Integer.toUnsignedLong(Native.C.geteuid()));
    }

    /** The file that holds cgwarden's classes. */
    public static Path jar() {
        return Path.of(URI.create(ThisProcess.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toString()));
    }

    public static boolean writesToTerminal() {
        return Native.C.isatty(STANDARD_OUTPUT) == 1;
    }

    /** The width of the terminal on standard output, or zero if there is none. */
    public static int terminalColumns() {
        // struct winsize: rows, columns, and two sizes in pixels.
        short[] window = new short[4];
        long status = Native.C.syscall(Abi.HERE.ioctl(), STANDARD_OUTPUT, Abi.HERE.getWindowSize(), window);
        return status == 0 ? Short.toUnsignedInt(window[1]) : 0;
    }

    /** Asks the OOM killer to spare this process. Even root may be refused. */
    public static boolean avoidOomKiller() {
        return KernelFiles.tryWrite(Path.of("/proc/self/oom_score_adj"), -1000);
    }

    /** Closes standard error. The launcher that started the agent reads that pipe, and waits until it is closed. */
    public static void closeStandardError() {
        try (Fd nowhere = Fd.toWrite(Path.of("/dev/null"))) {
            Native.C.dup2(nowhere.number(), STANDARD_ERROR);
        }
    }
}
