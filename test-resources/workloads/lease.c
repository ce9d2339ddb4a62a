/* lease FILE: takes a write lease on the file and says so. Until it is killed, others' open(2) of the file hangs. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int count, char **words) {
    signal(SIGIO, SIG_IGN);
    int file = count > 1 ? open(words[1], O_RDONLY) : -1;
    if (file < 0 || fcntl(file, F_SETLEASE, F_WRLCK) != 0) {
        perror("lease");
        return 1;
    }
    puts("leased");
    fflush(stdout);
    pause();
    return 0;
}
