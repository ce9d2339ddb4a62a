/* list-signals: prints "ready" and its pid, then the number of each signal that it gets, until SIGRTMAX comes. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setlinebuf(stdout);
    printf("ready %d\n", getpid());
    for (int number; (number = sigwaitinfo(&all, NULL)) != SIGRTMAX;) {
        if (number > 0) {
            printf("%d\n", number);
        }
    }
    return 0;
}
