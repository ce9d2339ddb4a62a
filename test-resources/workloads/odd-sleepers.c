/* odd-sleepers ROUNDS: forks short sleepers whose names derail a careless reader of /proc/PID/stat. */
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const NAMES[] = {") R 9 9 9 99999", "a b c d e f g", "x\n99999999999 (", "))) ((("};

int main(int count, char **words) {
    for (int round = count > 1 ? atoi(words[1]) : 1; round > 0; round--) {
        for (size_t name = 0; name < sizeof NAMES / sizeof *NAMES; name++) {
            if (fork() == 0) {
                prctl(PR_SET_NAME, NAMES[name]);
                usleep(100000 + 50000 * name);
                _exit(0);
            }
        }
        while (wait(NULL) > 0) {
        }
    }
    return 0;
}
