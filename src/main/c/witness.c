#include "witness.h"
#include "launcher.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* For each signal, the witness sends its number as one byte. It echoes CAUGHT_UP once it has sent them all. */
enum { CAUGHT_UP = 0, PATIENCE_MILLIS = 1000 };

static pid_t witness;
static int line = -1, unanswered;
static struct {
    long long until;
    unsigned count;
} seen[NSIG];

/* Renames the witness. Otherwise `pkill cgwarden` would hit it too, and look like a signal that reached the command. */
static void rename_self(char **command) {
    const char *name = "signal-witness";
    while (command[1])
        command++;
    size_t room = (size_t)(strchr(*command, 0) - program_invocation_name);
    memset(program_invocation_name, 0, room);
    memcpy(program_invocation_name, name, strnlen(name, room));
    prctl(PR_SET_NAME, name);
}

static _Noreturn void testify(int signals, int launcher) {
    for (;;) {
        poll((struct pollfd[]){{signals, POLLIN, 0}, {launcher, POLLIN, 0}}, 2, -1);
        unsigned char byte;
        ssize_t asked = recv(launcher, &byte, 1, MSG_DONTWAIT);
        if (asked == 0 || (asked < 0 && errno != EAGAIN))
            _exit(0);
        for (struct signalfd_siginfo signal; read(signals, &signal, sizeof signal) == sizeof signal;)
            if (signal.ssi_pid != (uint32_t)getppid())
                send(launcher, &(unsigned char){(unsigned char)signal.ssi_signo}, 1, MSG_NOSIGNAL);
        if (asked > 0)
            send(launcher, &byte, 1, MSG_NOSIGNAL);
    }
}

void start_witness(int signals, char **command) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return;
    if ((witness = fork()) == 0) {
        /* A witness that is stopped would not see its line close. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        rename_self(command);
        close(ends[0]);
        if (signals != STDERR_FILENO && ends[1] != STDERR_FILENO)
            close(STDERR_FILENO);
        testify(signals, ends[1]);
    }
    close(ends[1]);
    line = ends[0];
    if (witness < 0)
        end_witness();
}

void dismiss_witness(void) {
    if (witness > 0)
        kill(witness, SIGKILL);
}

void end_witness(void) {
    if (witness > 0 && kill(witness, SIGKILL) == 0)
        waitpid(witness, NULL, 0);
    close(line);
    witness = 0, line = -1;
}

int witness_descriptor(void) {
    return line;
}

void hear_witness(bool forget) {
    unsigned char numbers[256];
    ssize_t count = line < 0 ? 0 : recv(line, numbers, sizeof numbers, MSG_DONTWAIT);
    if (line >= 0 && (count == 0 || (count < 0 && errno != EAGAIN)))
        end_witness();
    long long now = monotonic_nanos();
    for (ssize_t i = 0; i < count; i++) {
        int number = numbers[i];
        if (number == CAUGHT_UP) {
            unanswered--;
        } else if (number < NSIG) {
            seen[number].count = forget && seen[number].until <= now ? 1 : seen[number].count + 1;
            seen[number].until = now + SWEEP_NANOS;
        }
    }
}

void forget_expired(long long at) {
    for (int number = 1; number < NSIG; number++)
        if (seen[number].until <= at)
            seen[number].count = 0;
}

long long next_expiry(long long after) {
    long long next = LLONG_MAX;
    for (int number = 1; number < NSIG; number++)
        if (seen[number].until > after && seen[number].until < next)
            next = seen[number].until;
    return next;
}

/* Waits until the witness has reported all its signals. On a busy node it may have had no CPU to do so. */
static void catch_up(void) {
    if (line < 0 || send(line, &(unsigned char){CAUGHT_UP}, 1, MSG_NOSIGNAL | MSG_DONTWAIT) != 1)
        return;
    siginfo_t stopped = {0};
    if (waitid(P_PID, (id_t)witness, &stopped, WSTOPPED | WNOHANG) == 0 && stopped.si_pid)
        kill(witness, SIGCONT);
    for (unanswered++; line >= 0 && unanswered > 0 && poll(&(struct pollfd){line, POLLIN, 0}, 1, PATIENCE_MILLIS) > 0;)
        hear_witness(false);
}

bool was_witnessed(int number, long long since) {
    catch_up();
    /* Only real-time signals can be counted: the kernel merges the others, and differently for each process. */
    if (seen[number].until <= since || (number >= SIGRTMIN && seen[number].count == 0))
        return false;
    if (seen[number].count > 0)
        seen[number].count--;
    return true;
}
