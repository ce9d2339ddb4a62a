/*
 * prototype CPUS COUNT MEMORY NANOS COMMAND...: runs a command as `floor` does, and enforces its limits.
 * It saves no state, writes no record, and does not confirm a reading before it kills.
 *
 * COUNT is the number of CPUS, and NANOS is the limit on CPU time. The program sleeps for the remaining CPU time
 * divided by COUNT, again and again. At the limit or an OOM notification, it kills the job and prints its CPU time.
 */
#include "cgroups.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static int kill_members(void) {
    int members = 0;
    FILE *list = fopen(path_of("pids", "cgroup.procs"), "r");
    for (pid_t pid; fscanf(list, "%d", &pid) == 1; members++)
        kill(pid, SIGKILL);
    fclose(list);
    return members;
}

int main(int count, char **words) {
    char subscription[32];
    check(count > 5, "usage");
    make_cgroups(words[1], words[3]);
    struct pollfd ends[2] = {{eventfd(0, EFD_CLOEXEC), POLLIN, 0}};
    snprintf(subscription, sizeof subscription, "%d %d", ends[0].fd,
             open(path_of("memory", "memory.oom_control"), O_RDONLY | O_CLOEXEC));
    put("memory", "cgroup.event_control", subscription);
    ends[1] = (struct pollfd){(int)syscall(SYS_pidfd_open, start_inside(words + 5), 0), POLLIN, 0};
    setpriority(PRIO_PROCESS, 0, -15);
    for (long long left; (left = atoll(words[4]) - get("cpuacct", "cpuacct.usage")) > 0;) {
        long long wait = left / atoi(words[2]) + 100000;
        if (ppoll(ends, 2, &(struct timespec){wait / 1000000000, wait % 1000000000}, NULL) > 0)
            break;
    }
    while (kill_members())
        usleep(200);
    wait(NULL);
    fprintf(stderr, "%lld\n", get("cpuacct", "cpuacct.usage"));
    remove_cgroups();
    return 0;
}
