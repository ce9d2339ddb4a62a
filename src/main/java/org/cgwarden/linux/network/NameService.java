package org.cgwarden.linux.network;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Ints;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import jnr.ffi.Memory;
import jnr.ffi.Pointer;
import org.cgwarden.linux.Native;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.host.Account;
import org.cgwarden.model.host.Uid;

/** Looks up users and groups through the C library, and so in LDAP and the like too. Any call may block for long. */
final class NameService {
    private static final int ENTRY_SIZE = 64;
    private static final int UID_OFFSET = 16;
    private static final int GID_OFFSET = 20;
    private static final int HOME_OFFSET = 32;
    private static final int LARGEST_BUFFER = 16 << 20;

    private NameService() {}

    private interface Lookup {
        int call(Pointer entry, Pointer buffer, long size, long[] found);
    }

    static Optional<Account> byName(String name) {
        return find(
                (entry, buffer, size, found) -> Native.C.getpwnam_r(Native.string(name), entry, buffer, size, found),
                NameService::account);
    }

    static Optional<Account> byUid(Uid uid) {
        return find(
                (entry, buffer, size, found) -> Native.C.getpwuid_r((int) uid.value(), entry, buffer, size, found),
                NameService::account);
    }

    static boolean hasGroup(String name) {
        return find(
                        (entry, buffer, size, found) ->
                                Native.C.getgrnam_r(Native.string(name), entry, buffer, size, found),
                        entry -> name)
                .isPresent();
    }

    private static Account account(Pointer entry) {
        String name = text(entry, 0);
        int gid = entry.getInt(GID_OFFSET);
        int[] gids = new int[0];
        int[] count = {64};
        do {
            gids = new int[Math.max(count[0], 2 * gids.length)];
            count[0] = gids.length;
        } while (Native.C.getgrouplist(Native.string(name), gid, gids, count) < 0);
        List<Integer> all = Ints.asList(gids).subList(0, count[0]);
        return new Account(
                name,
                new Uid(Integer.toUnsignedLong(entry.getInt(UID_OFFSET))),
                Integer.toUnsignedLong(gid),
                all.stream().map(Integer::toUnsignedLong).toList(),
                all.stream().flatMap(each -> groupName(each).stream()).collect(Collectors.toUnmodifiableSet()),
                text(entry, HOME_OFFSET));
    }

    private static Optional<String> groupName(int gid) {
        return find(
                (entry, buffer, size, found) -> Native.C.getgrgid_r(gid, entry, buffer, size, found),
                entry -> text(entry, 0));
    }

    private static String text(Pointer entry, int offset) {
        return entry.getPointer(offset).getString(0, Integer.MAX_VALUE, UTF_8);
    }

    private static <T> Optional<T> find(Lookup lookup, Function<Pointer, T> reader) {
        long[] found = {0};
        for (int size = 4096; ; size *= 8) {
            Pointer entry = Memory.allocateDirect(Native.RUNTIME, ENTRY_SIZE + size);
            int errno = lookup.call(entry, entry.slice(ENTRY_SIZE), size, found);
            if (errno == 0 || errno == SystemError.ENOENT) {
                try {
                    return found[0] == 0 ? Optional.empty() : Optional.of(reader.apply(entry));
                } finally {
                    java.lang.ref.Reference.reachabilityFence(entry);
                }
            }
            if (errno != SystemError.ERANGE || size > LARGEST_BUFFER) {
                throw Native.failure("ask the name service", errno);
            }
        }
    }
}
