package org.cgwarden.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import jnr.ffi.LastError;
import jnr.ffi.LibraryLoader;
import jnr.ffi.Runtime;

/** Loads the C library, and turns its failures into exceptions. */
public final class Native {
    public static final LibC C = load();
    public static final Runtime RUNTIME = Runtime.getRuntime(C);

    public static final int CLOEXEC = 0x80000;
    public static final int NONBLOCK = 0x800;

    private Native() {}

    private static LibC load() {
        // The x86 stubs that jnr-ffi would write garble a sixth argument, such as the offset of mmap.
        System.setProperty("jnr.ffi.x86asm.enabled", "false");
        return LibraryLoader.create(LibC.class).failImmediately().load("libc.so.6");
    }

    public static int errno() {
        return LastError.getLastError(RUNTIME);
    }

    /** Returns a call's result, or throws its errno. */
    public static int checked(long result, String action) {
        if (result < 0) {
            throw failure(action);
        }
        return (int) result;
    }

    public static SystemError failure(String action) {
        return failure(action, errno());
    }

    public static SystemError failure(String action, int errno) {
        return new SystemError("cannot " + action + ": " + C.strerror(errno), errno);
    }

    public static byte[] string(Object text) {
        return (text + "\0").getBytes(UTF_8);
    }

    public static ByteBuffer struct(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.nativeOrder());
    }
}
