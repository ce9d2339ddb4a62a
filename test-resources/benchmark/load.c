/*
 * load KIND [FILE]: the program that the benchmark's jobs run. Each kind ends by itself if nothing kills it.
 *
 *   busy, all, chain, burst   Use CPU time. They add up that time in FILE, for a peer that has no exact counter.
 *   oom                       One process fills memory while another spins. Each notes in FILE when it last ran.
 *   compute, switch           Do a fixed amount of arithmetic, or of context switches, and print the seconds taken.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const long long MS = 1000000, PATIENCE_MS = 4000;
static long long unshared[2];
static volatile long long *shared = unshared;

static long long now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static void turn(long times) {
    for (unsigned long value = 1; times > 0; times--) {
        value = value * 6364136223846793005UL + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

/*
 * Reading the CPU clock makes the kernel update the cgroup's counter, which for most jobs moves only once a tick.
 * So this function reads the clock only every 25 ms, unless it has to keep the sum in FILE.
 */
static void burn(long long millis) {
    long long last = now(CLOCK_MONOTONIC), counted = now(CLOCK_THREAD_CPUTIME_ID), used = 0;
    while (used < millis * MS) {
        turn(20000);
        if (shared != unshared || now(CLOCK_MONOTONIC) - last > 25 * MS) {
            long long more = now(CLOCK_THREAD_CPUTIME_ID) - counted - used;
            __atomic_fetch_add(shared, more, __ATOMIC_RELAXED);
            used += more;
            last = now(CLOCK_MONOTONIC);
        }
    }
}

static void on_all_cpus(void) {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (int others = CPU_COUNT(&cpus) - 1; others > 0 && fork() > 0; others--) {
    }
    burn(PATIENCE_MS);
}

static void chain(void) {
    for (int link = 0; link < PATIENCE_MS / 200; link++) {
        if (fork() == 0) {
            burn(200);
            _exit(0);
        }
        wait(NULL);
    }
}

static void burst(void) {
    burn(50);
    usleep(300000);
    burn(PATIENCE_MS);
}

static void run_out_of_memory(void) {
    if (fork() == 0) {
        char *pages = malloc(1 << 30);
        for (int at = 0; at < 1 << 30; at += 4096) {
            shared[0] = now(CLOCK_MONOTONIC);
            ((volatile char *)pages)[at] = 1;
        }
        _exit(1);
    }
    while (!shared[0] || (shared[1] = now(CLOCK_MONOTONIC)) - shared[0] < 1000 * MS) {
    }
}

static void compute(void) {
    turn(40000000);
}

static void switch_contexts(void) {
    int there[2], back[2];
    char byte = 0;
    if (pipe(there) || pipe(back))
        exit(1);
    if (fork() == 0) {
        close(there[1]);
        while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) {
        }
        _exit(0);
    }
    for (int round = 0; round < 15000; round++)
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            exit(1);
    close(there[1]);
    wait(NULL);
}

static void busy(void) {
    burn(PATIENCE_MS);
}

int main(int count, char **words) {
    const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"busy", busy},       {"all", on_all_cpus},        {"chain", chain},          {"burst", burst},
                 {"compute", compute}, {"switch", switch_contexts}, {"oom", run_out_of_memory}};
    if (count > 2)
        shared = mmap(NULL, sizeof unshared, PROT_READ | PROT_WRITE, MAP_SHARED, open(words[2], O_RDWR), 0);
    for (size_t i = 0; count > 1 && shared != MAP_FAILED && i < sizeof kinds / sizeof *kinds; i++) {
        if (!strcmp(words[1], kinds[i].name)) {
            long long start = now(CLOCK_MONOTONIC);
            kinds[i].run();
            printf("%f\n", (now(CLOCK_MONOTONIC) - start) / 1e9);
            return 0;
        }
    }
    return 2;
}
