/* Code that floor.c and prototype.c share. It keeps one cgroup in each of the six v1 hierarchies. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const hierarchies[] = {"cpuset", "memory", "cpuacct", "cpu", "freezer", "pids"};
enum { HIERARCHIES = sizeof hierarchies / sizeof *hierarchies };
static pid_t owner;

static void check(int succeeded, const char *what) {
    if (!succeeded) {
        perror(what);
        exit(125);
    }
}

static const char *path_of(const char *hierarchy, const char *file) {
    static char path[128];
    snprintf(path, sizeof path, "/sys/fs/cgroup/%s/bench.%d/%s", hierarchy, owner, file);
    return path;
}

static void put(const char *hierarchy, const char *file, const char *value) {
    int fd = open(path_of(hierarchy, file), O_WRONLY);
    check(fd >= 0 && write(fd, value, strlen(value)) > 0, file);
    close(fd);
}

static long long get(const char *hierarchy, const char *file) {
    char text[32] = "";
    int fd = open(path_of(hierarchy, file), O_RDONLY);
    check(fd >= 0 && read(fd, text, sizeof text - 1) >= 0, file);
    close(fd);
    return atoll(text);
}

/* Hierarchies that are mounted together share a directory, so mkdir and rmdir may fail harmlessly. */
static void make_cgroups(const char *cpus, const char *memory) {
    owner = getpid();
    for (int i = 0; i < HIERARCHIES; i++)
        mkdir(path_of(hierarchies[i], ""), 0755);
    put("cpuset", "cpuset.mems", "0");
    put("cpuset", "cpuset.cpus", cpus);
    put("memory", "memory.limit_in_bytes", memory);
}

static pid_t start_inside(char **command) {
    pid_t child = fork();
    check(child >= 0, "fork");
    if (child == 0) {
        for (int i = 0; i < HIERARCHIES; i++)
            put(hierarchies[i], "cgroup.procs", "0");
        execvp(command[0], command);
        check(0, command[0]);
    }
    return child;
}

static void remove_cgroups(void) {
    for (int i = 0; i < HIERARCHIES; i++)
        rmdir(path_of(hierarchies[i], ""));
}
