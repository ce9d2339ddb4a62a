/* `run` and `exec`: the child joins the job and becomes the command; the parent stays outside and reports its end. */
#include "relay.h"
#include "wire.h"
#include "witness.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif

/* A command that ends sooner is never announced, which saves a request. */
enum { ANNOUNCE_AFTER_MILLIS = 5, ANNOUNCE_AGAIN_MILLIS = 10000 };

/* What the child tells its parent, through shared memory. */
struct progress {
    bool asked_to_join, began;
};

/* Creates the child inside the cgroup, which is faster than a move. If that fails, the agent moves the child. */
static pid_t fork_into(const char *cgroup, bool *inside) {
    int directory = cgroup ? open(cgroup, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    pid_t child = -1;
    if (directory >= 0) {
        /* struct clone_args, which old headers lack: the flag CLONE_INTO_CGROUP, the exit signal and the cgroup. */
        uint64_t arguments[] = {[0] = 1ULL << 33, [4] = SIGCHLD, [10] = (uint64_t)directory};
        child = (pid_t)syscall(SYS_clone3, arguments, sizeof arguments);
        close(directory);
    }
    *inside = !cgroup || child >= 0;
    return child < 0 ? fork() : child;
}

static bool enter(const struct answer *job) {
    bool entered = true;
    for (size_t i = 0; entered && i < job->task_file_count; i++) {
        int tasks = open(job->task_files[i], O_WRONLY | O_CLOEXEC);
        entered = write(tasks, "0", 1) == 1;
        close(tasks);
    }
    return entered;
}

/*
 * The agent shuts the gate before it empties the job. So if a child inside the job finds the gate open, the agent will
 * find that child when it empties the job.
 */
static bool is_open(const char *gate) {
    struct stat directory;
    return gate && stat(gate, &directory) == 0 && !(directory.st_mode & S_ISVTX);
}

/*
 * Does what the agent does at a join. An inherited affinity would narrow the job's CPUs, and an inherited exemption
 * from the OOM killer would stall the job at its limit.
 */
static bool shed_inheritance(void) {
    unsigned long every_cpu[256];
    memset(every_cpu, -1, sizeof every_cpu);
    char sign = '-';
    int score = open("/proc/self/oom_score_adj", O_RDONLY | O_CLOEXEC);
    bool mortal = read(score, &sign, 1) == 1 && sign != '-';
    close(score);
    return mortal && sched_setaffinity(0, sizeof every_cpu, (cpu_set_t *)every_cpu) == 0;
}

static void join(char *handle, enum absence absence) {
    struct answer answer = ask("join", &handle, 1, true, absence);
    fail_unless_served(&answer);
    if (answer.last != 'P')
        _exit(atoi(answer.field));
}

static _Noreturn void become(char **command, const struct answer *job, bool born_inside, enum absence absence,
                             volatile struct progress *progress) {
    if (!(enter(job) && born_inside && is_open(job->gate) && shed_inheritance())) {
        progress->asked_to_join = true;
        /*
         * The child must not start an agent, which would be inside the job. The parent starts one if the last has died.
         */
        join(job->field, job->birthplace || job->task_file_count > 0 ? WAIT_FOR_AGENT : absence);
    }
    progress->began = true;
    execvp(command[0], command);
    fail(errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE, "cannot run %s: %m", command[0]);
}

/* Tells the agent of a child that has not asked to join. Returns when to try again, or LLONG_MAX. */
static long long announce(char *handle, pid_t child, volatile struct progress *progress) {
    if (!progress->asked_to_join && !progress->began)
        return monotonic_nanos() + ANNOUNCE_AFTER_MILLIS * 1000000LL;
    if (progress->asked_to_join || ask("born", (char *[]){handle, text("%d", child)}, 2, true, START_AGENT).last)
        return LLONG_MAX;
    return monotonic_nanos() + ANNOUNCE_AGAIN_MILLIS * 1000000LL;
}

/* The shorter of a timeout for poll and the time until `then`. */
static int sooner(int timeout, long long then) {
    if (then == LLONG_MAX)
        return timeout;
    long long millis = (then - monotonic_nanos()) / 1000000 + 1;
    return timeout >= 0 && timeout < millis ? timeout : millis > 0 ? (int)millis : 0;
}

static int open_process(pid_t pid) {
    return pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
}

/* Returns the child's wait status. */
static int wait_for(pid_t child, int signals, const struct answer *job, pid_t agent, volatile struct progress *progress,
                    bool *interrupted) {
    struct pollfd waits[] = {{signals, POLLIN, 0}, {open_process(agent), POLLIN, 0}, {-1, POLLIN, 0}};
    long long announce_at = job->gate ? monotonic_nanos() + ANNOUNCE_AFTER_MILLIS * 1000000LL : LLONG_MAX;
    int status;
    for (int timeout = -1; waitpid(child, &status, WNOHANG) != child;) {
        if (announce_at <= monotonic_nanos())
            announce_at = announce(job->field, child, progress);
        waits[2].fd = witness_descriptor();
        if (poll(waits, 3, sooner(timeout, announce_at)) > 0 && waits[1].revents) {
            close(waits[1].fd);
            waits[1].fd = open_process(ask("ping", NULL, 0, false, START_AGENT).watched_agent);
        }
        timeout = relay_signals(signals, child, interrupted);
    }
    return status;
}

int run_command(char **command, const struct answer *job, bool may_start_agent) {
    char *handle = job->field;
    enum absence absence = may_start_agent ? START_AGENT : WAIT_FOR_AGENT;
    volatile struct progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    /* Touch the page now. Otherwise it is charged to the job, as shared memory that the job left behind. */
    if (progress != MAP_FAILED)
        progress->began = false;

    sigset_t all, callers_mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &callers_mask);
    sighandler_t callers_sigchld = signal(SIGCHLD, SIG_DFL);
    int signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    bool born_inside = false;
    pid_t child = progress == MAP_FAILED || signals < 0 ? -1 : fork_into(job->birthplace, &born_inside);
    if (child < 0)
        fail(REFUSED, "cannot start the command: %m; check ulimit -u and -n");
    if (child == 0) {
        close(signals);
        signal(SIGCHLD, callers_sigchld);
        sigprocmask(SIG_SETMASK, &callers_mask, NULL);
        become(command, job, born_inside, absence, progress);
    }
    /* Whoever reads or writes the command's pipes must see it close them. */
    for (int fd = STDIN_FILENO; fd < STDERR_FILENO; fd++)
        if (fd != signals)
            close(fd);
    close_descriptors(STDERR_FILENO + 1, signals);
    /* Start the witness while the child starts, so that the command is not delayed. */
    start_witness(signals, command);

    bool interrupted = false;
    int status = wait_for(child, signals, job, may_start_agent ? job->watched_agent : 0, progress, &interrupted);
    dismiss_witness();
    int own = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (!progress->began && own == NO_AGENT)
        return end_witness(), own;
    char *report[] = {handle, text("%d", status), progress->began ? "1" : "0", text("%lld", monotonic_nanos())};
    struct answer answer = ask("ended", report, sizeof report / sizeof *report, true, absence);
    end_witness();
    if (!answer.last || answer.last == 'L')
        fail(own, "%s, so the status is the command's own: see `cgwarden report` later",
             answer.last ? answer.field : "no agent answers");
    /* A shell stops its script on Ctrl-C only if the command died of it. */
    if (interrupted && atoi(answer.field) == 128 + SIGINT && WIFSIGNALED(status))
        act_by_default(SIGINT);
    return atoi(answer.field);
}
