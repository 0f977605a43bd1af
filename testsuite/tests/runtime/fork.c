/* A child gets workers of its own, even if another thread was in a loop when it was made. */
#include "support.h"

#include <sys/wait.h>

static atomic_int finished;

static void *keep_looping(void *unused) {
    while (!finished) check_loop(1024);
    return 0;
}

static void check_child(pid_t child, int has_handlers) {
    if (child == 0) {
        check_loop(100);
        if (has_handlers) on_worker(0);
        exit(3);
    }
    int status;
    assert(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 3);
}

int main(void) {
    on_worker(0);
    check_child(_Fork(), 0);
    pthread_t other;
    pthread_create(&other, 0, keep_looping, 0);
    for (int round = 0; round < 10; round++) check_child(fork(), 1);
    finished = 1;
    pthread_join(other, 0);
    on_worker(0);
}
