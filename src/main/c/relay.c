#include "relay.h"
#include "launcher.h"
#include "witness.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/*
 * The signals to pass on, oldest first. A signal that may also have reached the command waits here, to see whether the
 * witness gets it.
 */
static struct held {
    int number;
    bool may_reach_child;
    long long since, due;
} held[64];
static size_t held_count;

void act_by_default(int number) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

static bool stops(int number) {
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/*
 * Whether a terminal sent this signal to the whole process group, and so to the child too. A hang-up is the exception:
 * it goes only to the session's leader.
 */
static bool is_terminals_to_group(const struct signalfd_siginfo *signal) {
    int number = (int)signal->ssi_signo;
    if (signal->ssi_code != SI_KERNEL || number == SIGALRM)
        return false;
    return (number != SIGHUP && number != SIGCONT) || getsid(0) != getpid();
}

/* Empty if the file cannot be read. */
static char *read_proc(pid_t pid, const char *name, char *into, size_t size) {
    snprintf(into, size, "/proc/%d/%s", pid, name);
    int file = open(into, O_RDONLY | O_CLOEXEC);
    ssize_t length = read(file, into, size - 1);
    close(file);
    into[length > 0 ? length : 0] = 0;
    return into;
}

/* Whether the child is outside one of the launcher's cgroups. Only lines of /proc/PID/cgroup with `word` count. */
static bool has_left_cgroup(pid_t child, const char *word) {
    char own[4096], childs[4096];
    read_proc(child, "cgroup", childs, sizeof childs);
    for (char *line = read_proc(getpid(), "cgroup", own, sizeof own), *end; (end = strchr(line, '\n')); line = ++end) {
        size_t length = (size_t)(end - line) + 1;
        if (memmem(line, length, word, strlen(word)) && !memmem(childs, strlen(childs), line, length))
            return true;
    }
    return false;
}

/* systemd and Slurm's proctrack/cgroup signal all of a cgroup, which can hold the witness and not the child. A sender
 * outside the pid namespace shows as 0. */
static bool may_reach_child(pid_t sender, pid_t child) {
    if (witness_descriptor() < 0 || getpgid(child) != getpgrp())
        return false;
    char name[64];
    if (sender <= 1 || !strcmp(read_proc(sender, "comm", name, sizeof name), "systemd\n"))
        return !has_left_cgroup(child, ":");
    return strcmp(name, "slurmstepd\n") || !has_left_cgroup(child, "slurm");
}

static void release_oldest(pid_t child) {
    struct held oldest = held[0];
    memmove(held, held + 1, --held_count * sizeof *held);
    if (!oldest.may_reach_child || !was_witnessed(oldest.number, oldest.since))
        kill(child, oldest.number);
    /* Stopping would discard a SIGCONT that has come meanwhile. */
    sigset_t pending;
    if (stops(oldest.number) && sigpending(&pending) == 0 && !sigismember(&pending, SIGCONT))
        act_by_default(oldest.number);
}

/* A stop signal and a SIGCONT cancel each other, as they do among the signals that the kernel holds. */
static void cancel_opposites(int number) {
    size_t kept = 0;
    for (size_t i = 0; i < held_count; i++)
        if (!(number == SIGCONT && stops(held[i].number)) && !(stops(number) && held[i].number == SIGCONT))
            held[kept++] = held[i];
    held_count = kept;
}

static void hold(const struct signalfd_siginfo *signal, pid_t child, long long since) {
    if (held_count == sizeof held / sizeof *held)
        release_oldest(child);
    bool waits = may_reach_child((pid_t)signal->ssi_pid, child);
    held[held_count++] =
        (struct held){(int)signal->ssi_signo, waits, since, monotonic_nanos() + (waits ? SWEEP_NANOS : 0)};
}

int relay_signals(int signals, pid_t child, bool *interrupted) {
    /* Every signal that is still to be read came after this time. */
    static long long looked;
    long long now = monotonic_nanos();
    if (held_count == 0)
        forget_expired(looked);
    hear_witness(held_count == 0);
    for (struct signalfd_siginfo signal; read(signals, &signal, sizeof signal) == sizeof signal;) {
        int number = (int)signal.ssi_signo;
        if (number == SIGCHLD || signal.ssi_pid == (uint32_t)child)
            continue;
        *interrupted |= number == SIGINT && signal.ssi_code == SI_KERNEL;
        cancel_opposites(number);
        if (!is_terminals_to_group(&signal))
            hold(&signal, child, looked);
        else if (stops(number))
            act_by_default(number);
    }
    looked = now;
    while (held_count > 0 && held[0].due <= now)
        release_oldest(child);
    /* Look again at each expiry. That moves `looked` on, so a later signal is not matched with an expired one. */
    long long next = next_expiry(now);
    if (held_count > 0 && held[0].due < next)
        next = held[0].due;
    return next == LLONG_MAX ? -1 : (int)((next - now) / 1000000) + 1;
}
