/* threads N: starts up to N sleeping threads, prints how many it got, and sleeps. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *rest(void *unused) {
    for (;;) {
        pause();
    }
    return unused;
}

int main(int count, char **words) {
    int wanted = count > 1 ? atoi(words[1]) : 1, started = 0;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    for (pthread_t thread; started < wanted && pthread_create(&thread, &small, rest, NULL) == 0;) {
        started++;
    }
    printf("started %d\n", started);
    fflush(stdout);
    rest(NULL);
}
