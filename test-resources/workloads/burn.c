/* burn [SECONDS]: uses that much CPU time, in next to no memory; without SECONDS it never stops. */
#include <stdlib.h>
#include <time.h>

static double cpu_seconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec + used.tv_nsec / 1e9;
}

int main(int count, char **words) {
    double until = count > 1 ? cpu_seconds() + atof(words[1]) : 1e18;
    while (cpu_seconds() < until) {
        for (volatile int turn = 0; turn < 20000; turn++) {
        }
    }
    return 0;
}
