package org.cgwarden.linux.gpu;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import jnr.ffi.Memory;
import jnr.ffi.Pointer;
import org.cgwarden.linux.Abi;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.Native;
import org.cgwarden.model.host.Gpu;

/**
 * A BPF program that denies some character devices to a cgroup of the unified hierarchy, and to the cgroups beneath it.
 * The kernel removes the program with the cgroup.
 */
@SuppressWarnings("ByteBufferBackingArray") // A struct is always a whole array.
public final class DeviceProgram {
    private static final int LOAD = 5;
    private static final int ATTACH = 8;
    private static final int PROGRAM_TYPE = 15;
    private static final int ATTACH_TYPE = 6;
    private static final int BESIDE_OTHERS = 2;
    private static final int ATTRIBUTES_SIZE = 48;
    private static final int CHARACTER_DEVICE = 2;

    private static final int LOAD_WORD = 0x61;
    private static final int AND = 0x57;
    private static final int SKIP_UNLESS_EQUAL = 0x55;
    private static final int SET = 0xb7;
    private static final int EXIT = 0x95;

    private final ByteBuffer code;

    /**
     * Register 1 points at three words: the type of access, the major and the minor. The program loads them into
     * registers 2, 3 and 4, and answers in register 0.
     */
    private DeviceProgram(List<Gpu> denied) {
        code = Native.struct(8 * (7 + 4 * denied.size()));
        IntStream.range(0, 3).forEach(word -> emit(LOAD_WORD, 1 << 4 | (2 + word), 4 * word, 0));
        emit(AND, 2, 0, 0xffff);
        emit(SKIP_UNLESS_EQUAL, 2, 4 * denied.size(), CHARACTER_DEVICE);
        for (Gpu gpu : denied) {
            emit(SKIP_UNLESS_EQUAL, 3, 3, gpu.major());
            emit(SKIP_UNLESS_EQUAL, 4, 2, gpu.minor());
            answer(0);
        }
        answer(1);
    }

    public static void attach(Path cgroup, List<Gpu> denied) {
        try (Fd program = new DeviceProgram(denied).load();
                Fd target = Fd.toRead(cgroup)) {
            call(
                    ATTACH,
                    Native.struct(ATTRIBUTES_SIZE)
                            .putInt(target.number())
                            .putInt(program.number())
                            .putInt(ATTACH_TYPE)
                            .putInt(BESIDE_OTHERS),
                    "attach a device program to " + cgroup);
        }
    }

    private Fd load() {
        // The zeros after the code are an empty licence string. Only a program that calls kernel helpers needs more.
        Pointer memory = Memory.allocateDirect(Native.RUNTIME, code.capacity() + 8, true);
        memory.put(0, code.array(), 0, code.capacity());
        try {
            return new Fd(call(
                    LOAD,
                    Native.struct(ATTRIBUTES_SIZE)
                            .putInt(PROGRAM_TYPE)
                            .putInt(code.capacity() / 8)
                            .putLong(memory.address())
                            .putLong(memory.address() + code.capacity()),
                    "load a device program"));
        } finally {
            Reference.reachabilityFence(memory);
        }
    }

    @CanIgnoreReturnValue
    private static int call(int command, ByteBuffer attributes, String action) {
        return Native.checked(
                Native.C.syscall(Abi.HERE.bpf(), command, attributes.array(), ATTRIBUTES_SIZE, 0), action);
    }

    private void answer(int allowed) {
        emit(SET, 0, 0, allowed);
        emit(EXIT, 0, 0, 0);
    }

    private void emit(int operation, int registers, int offset, int value) {
        code.put((byte) operation)
                .put((byte) registers)
                .putShort((short) offset)
                .putInt(value);
    }
}
