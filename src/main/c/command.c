/* `run` and `exec`: the child joins the job and becomes the command; the parent stays outside and reports its end. */
#include "relay.h"
#include "wire.h"
#include "witness.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif

/* A short cut, as `enter` is. The agent looks where the child has got to, and moves it if need be. */
static pid_t fork_into(const char *cgroup) {
    int directory = cgroup ? open(cgroup, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (directory < 0)
        return fork();
    /* struct clone_args, which old headers lack: the flag CLONE_INTO_CGROUP, the exit signal and the cgroup. */
    uint64_t arguments[] = {[0] = 1ULL << 33, [4] = SIGCHLD, [10] = (uint64_t)directory};
    pid_t child = (pid_t)syscall(SYS_clone3, arguments, sizeof arguments);
    close(directory);
    return child < 0 ? fork() : child;
}

static void enter(const struct answer *job) {
    bool entered = true;
    for (size_t i = 0; entered && i < job->task_file_count; i++) {
        int tasks = open(job->task_files[i], O_WRONLY | O_CLOEXEC);
        entered = write(tasks, "0", 1) == 1;
        close(tasks);
    }
}

static _Noreturn void join_and_execute(char **command, char *ticket, enum absence absence, volatile bool *began) {
    struct answer answer = ask("join", &ticket, 1, true, absence);
    fail_unless_served(&answer);
    if (answer.last != 'P')
        _exit(atoi(answer.field));
    *began = true;
    execvp(command[0], command);
    fail(errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE, "cannot run %s: %m", command[0]);
}

static int open_process(pid_t pid) {
    return pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
}

/* Returns the child's wait status. */
static int wait_for(pid_t child, int signals, pid_t agent, bool *interrupted) {
    struct pollfd waits[] = {{signals, POLLIN, 0}, {open_process(agent), POLLIN, 0}, {-1, POLLIN, 0}};
    int status;
    for (int timeout = -1; waitpid(child, &status, WNOHANG) != child;) {
        waits[2].fd = witness_descriptor();
        if (poll(waits, 3, timeout) > 0 && waits[1].revents) {
            close(waits[1].fd);
            waits[1].fd = open_process(ask("ping", NULL, 0, false, START_AGENT).watched_agent);
        }
        timeout = relay_signals(signals, child, interrupted);
    }
    return status;
}

int run_command(char **command, const struct answer *job, bool may_start_agent) {
    char *ticket = job->field;
    enum absence absence = may_start_agent ? START_AGENT : WAIT_FOR_AGENT;
    volatile bool *began = mmap(NULL, sizeof *began, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    /* Touched here, the page is not charged to the job as shared memory that it left behind. */
    if (began != MAP_FAILED)
        *began = false;
    sigset_t all, callers_mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &callers_mask);
    sighandler_t callers_sigchld = signal(SIGCHLD, SIG_DFL);
    int signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    pid_t child = began == MAP_FAILED || signals < 0 ? -1 : fork_into(job->birthplace);
    if (child < 0)
        fail(REFUSED, "cannot start the command: %m; check ulimit -u and -n");
    if (child == 0) {
        close(signals);
        signal(SIGCHLD, callers_sigchld);
        sigprocmask(SIG_SETMASK, &callers_mask, NULL);
        enter(job);
        /* An agent started from here would be inside the job. The parent starts one, if the last has died. */
        bool inside = job->birthplace || job->task_file_count > 0;
        join_and_execute(command, ticket, inside ? WAIT_FOR_AGENT : absence, began);
    }
    /* Whoever reads or writes the command's pipes must see it close them. */
    for (int fd = STDIN_FILENO; fd < STDERR_FILENO; fd++)
        if (fd != signals)
            close(fd);
    close_descriptors(STDERR_FILENO + 1, signals);
    /* While the child waits for the agent, so the start is no slower. */
    start_witness(signals, command);

    bool interrupted = false;
    int status = wait_for(child, signals, may_start_agent ? job->watched_agent : 0, &interrupted);
    end_witness();
    int own = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (!*began && own == NO_AGENT)
        return own;
    char *report[] = {ticket, text("%d", status), *began ? "1" : "0", text("%lld", monotonic_nanos())};
    struct answer answer = ask("ended", report, sizeof report / sizeof *report, true, absence);
    if (!answer.last || answer.last == 'L')
        fail(own, "%s, so the status is the command's own: see `cgwarden report` later",
             answer.last ? answer.field : "no agent answers");
    /* A shell stops its script on Ctrl-C only if the command died of it. */
    if (interrupted && atoi(answer.field) == 128 + SIGINT && WIFSIGNALED(status))
        act_by_default(SIGINT);
    return atoi(answer.field);
}
