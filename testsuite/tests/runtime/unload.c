/* Built as a library and as the program that loads it: unloading ends the library's workers. */
#include "support.h"

#include <dlfcn.h>

#ifdef LIBRARY
void work(void) { on_worker(0); }

__attribute__((destructor)) static void last_work(void) { on_worker(0); }
#else
int main(int argc, char **argv) {
    for (int round = 0; round < 5; round++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        assert(library && !dlsym(library, "__asterix_run"));
        ((void (*)(void))dlsym(library, "work"))();
        assert(count_threads() > 1 && dlclose(library) == 0);
        /* The kernel lists a thread for a moment after it is joined. */
        while (count_threads() > 1) usleep(100);
    }
    /* Neither may call a handler in the library. */
    if (fork() == 0) _exit(0);
    pthread_exit(0);
}
#endif
