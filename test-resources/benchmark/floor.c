/* floor CPUS MEMORY COMMAND...: runs a command in new cgroups with the least work, and prints two counters. */
#include "cgroups.h"

#include <sys/wait.h>

int main(int count, char **words) {
    int status;
    check(count > 3, "usage");
    make_cgroups(words[1], words[2]);
    check(waitpid(start_inside(words + 3), &status, 0) > 0, "wait");
    fprintf(stderr, "%lld %lld\n", get("cpuacct", "cpuacct.usage"), get("memory", "memory.max_usage_in_bytes"));
    remove_cgroups();
    return status != 0;
}
