/* fork-storm: every process forks, and children soon give way to new ones. Run it only under a limit on pids. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    pid_t first = getpid();
    int told = 0;
    signal(SIGCHLD, SIG_IGN);
    for (int turn = 0; getpid() == first || turn < 20; turn++) {
        pid_t child = fork();
        if (child == 0) {
            turn = 0;
        } else if (child < 0) {
            if (getpid() == first && !told++) {
                puts("full");
                fflush(stdout);
            }
            usleep(5000);
        }
    }
    return 0;
}
