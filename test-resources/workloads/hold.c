/* hold MIB SECONDS [TIMES]: takes MIB of memory, prints the total held and waits; TIMES times over.
 * With HOLD_HUGE_PAGES set, it takes huge pages. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

int main(int count, char **words) {
    if (count < 3) {
        return 2;
    }
    long mebibytes = atol(words[1]);
    double seconds = atof(words[2]);
    struct timespec pause = {(time_t)seconds, (long)((seconds - (time_t)seconds) * 1e9)};
    long times = count > 3 ? atol(words[3]) : 1;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (getenv("HOLD_HUGE_PAGES") ? MAP_HUGETLB : 0);
    for (long step = 1; step <= times; step++) {
        volatile char *memory = mmap(NULL, mebibytes << 20, PROT_READ | PROT_WRITE, flags, -1, 0);
        if (memory == MAP_FAILED) {
            perror("hold");
            return 1;
        }
        for (long at = 0; at < mebibytes << 20; at += 4096) {
            memory[at] = 1;
        }
        printf("%ld\n", step * mebibytes);
        fflush(stdout);
        nanosleep(&pause, NULL);
    }
    return 0;
}
