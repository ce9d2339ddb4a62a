#include "launcher.h"
#include "user.h"

#include <dirent.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void fail(int status, const char *format, ...) {
    char line[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            *at = '?';
    dprintf(STDERR_FILENO, "cgwarden: %s\n", line);
    _exit(status);
}

char *text(const char *format, ...) {
    char *result;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&result, format, values);
    va_end(values);
    if (length < 0)
        fail(REFUSED, "out of memory: raise ulimit -v");
    return result;
}

long long monotonic_nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

const char *socket_path(void) {
    const char *path = getenv("CGWARDEN_SOCKET");
    return own_agent() ? own_agent()->socket : path && *path ? path : "/run/cgwarden/agent.sock";
}

void close_descriptors(int first, int kept) {
    DIR *open_ones = opendir("/proc/self/fd");
    for (struct dirent *entry; open_ones && (entry = readdir(open_ones));) {
        int fd = atoi(entry->d_name);
        if (fd >= first && fd != kept && fd != dirfd(open_ones))
            close(fd);
    }
    if (open_ones)
        closedir(open_ones);
}
