/* count-signal NUMBER SECONDS: prints "ready", waits for the signal, uses SECONDS of CPU time, and prints how often it
 * came. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t received;

static void note(int number) {
    (void)number;
    received++;
}

int main(int count, char **words) {
    if (count < 3) {
        return 2;
    }
    signal(atoi(words[1]), note);
    puts("ready");
    fflush(stdout);
    while (received == 0) {
        usleep(20000);
    }
    for (clock_t until = clock() + atof(words[2]) * CLOCKS_PER_SEC; clock() < until;) {
    }
    printf("received %d\n", received);
    return 0;
}
