/* timed COMMAND...: runs COMMAND, then prints the CPU seconds that wait4 gives for it, plus its own. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double seconds(const struct rusage *usage) {
    return usage->ru_utime.tv_sec + usage->ru_stime.tv_sec + (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

int main(int count, char **words) {
    struct rusage before, after, command;
    int status;
    if (count < 2) {
        return 2;
    }
    getrusage(RUSAGE_SELF, &before);
    pid_t child = fork();
    if (child == 0) {
        execvp(words[1], words + 1);
        _exit(127);
    }
    if (wait4(child, &status, 0, &command) < 0) {
        return 1;
    }
    getrusage(RUSAGE_SELF, &after);
    printf("%f\n", seconds(&command) + seconds(&after) - seconds(&before));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
