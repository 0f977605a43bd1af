/* The system grants only as many threads as the argument says. */
#include "support.h"

#include <dlfcn.h>

static int granted;

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*main)(void *), void *argument) {
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    return granted-- > 0 ? real(thread, attributes, main, argument) : (errno = EAGAIN);
}

int main(int argc, char **argv) {
    int workers = granted = atoi(argv[1]);
    errno = 7;
    for (int pieces = 1; pieces < 200; pieces++) check_loop(pieces);
    assert(errno == 7 && count_threads() == 1 + workers);
}
