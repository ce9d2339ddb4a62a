/*
 * without NAME... -- COMMAND...: runs COMMAND as if on an older kernel. Opening a file called NAME fails with ENOENT,
 * and the NAMEs pidfd and perf take away pidfd_open(2) and perf_event_open(2). COMMAND keeps this process's id.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int is_listed(char **names, const char *name) {
    for (; *names; names++) {
        if (strcmp(*names, name) == 0) {
            return 1;
        }
    }
    return 0;
}

static int opens_listed_file(char **names, const struct seccomp_notif *call) {
    char path[1024] = "";
    struct iovec here = {path, sizeof path - 1};
    struct iovec there = {(void *)call->data.args[1], sizeof path - 1};
    const char *slash = process_vm_readv(call->pid, &here, 1, &there, 1, 0) > 0 ? strrchr(path, '/') : NULL;
    return slash && is_listed(names, slash + 1);
}

static void supervise(int listener, char **names) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
            int hidden = opens_listed_file(names, &call);
            struct seccomp_notif_resp answer = {
                .id = call.id, .error = hidden ? -ENOENT : 0, .flags = hidden ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};
            ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
        }
    }
}

int main(int count, char **words) {
    int split = 1;
    while (split < count && strcmp(words[split], "--") != 0) {
        split++;
    }
    if (split + 1 >= count) {
        errx(2, "usage: without NAME... -- COMMAND...");
    }
    words[split] = NULL;

    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, is_listed(words + 1, "pidfd") ? SECCOMP_RET_ERRNO | ENOSYS : SECCOMP_RET_ALLOW),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, is_listed(words + 1, "perf") ? SECCOMP_RET_ERRNO | ENOSYS : SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
    if (listener < 0) {
        err(1, "seccomp");
    }
    if (fork() == 0) {
        supervise(listener, words + 1);
    }
    execvp(words[split + 1], words + split + 1);
    err(127, "%s", words[split + 1]);
}
