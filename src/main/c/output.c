#include "output.h"

#include "launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static long long patience_nanos = 5000000000;
static int spool = -1;

void print(int fd, const char *at, const char *end) {
    for (ssize_t done; at<end; at += done> 0 ? done : 0) {
        if ((done = write(fd, at, (size_t)(end - at))) >= 0 || errno == EINTR)
            continue;
        if (errno == EAGAIN && poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1) >= 0)
            continue;
        if (fd == spool)
            fail(REFUSED, "cannot keep the answer for a slow reader: %m; set TMPDIR, or print to a file");
        if (fd == STDOUT_FILENO && errno != EBADF && errno != EPIPE)
            fail(REFUSED, "cannot print the answer: %m");
        return;
    }
}

static void open_spool(void) {
    char *name = text("%s/cgwarden-XXXXXX", getenv("TMPDIR") && *getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if ((spool = mkostemp(name, O_CLOEXEC)) < 0)
        fail(REFUSED, "cannot keep the answer for a slow reader: %m; set TMPDIR, or print to a file");
    unlink(name);
}

void stream(const char *at, const char *end) {
    while (at < end && patience_nanos > 0) {
        long long start = monotonic_nanos();
        if (poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, (int)(patience_nanos / 1000000) + 1) > 0) {
            /* A pipe that has any room takes this much without a wait. */
            const char *next = end - at > PIPE_BUF ? at + PIPE_BUF : end;
            print(STDOUT_FILENO, at, next);
            at = next;
        }
        patience_nanos -= monotonic_nanos() - start;
    }
    if (at < end && spool < 0)
        open_spool();
    print(spool, at, end);
}

void finish_stream(void) {
    char piece[8192];
    ssize_t got = 0;
    for (off_t done = 0; spool >= 0 && (got = pread(spool, piece, sizeof piece, done)) > 0; done += got)
        print(STDOUT_FILENO, piece, piece + got);
    if (got < 0)
        fail(REFUSED, "cannot read the answer back from TMPDIR: %m");
}
