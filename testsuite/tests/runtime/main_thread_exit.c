/* The process ends with the program's last thread, which can still share its loops. */
#include "support.h"

static pthread_t main_thread;

static void *outlive_main(void *unused) {
    pthread_join(main_thread, 0);
    on_worker(0);
    puts("done");
    return 0;
}

int main(void) {
    pthread_t other;
    main_thread = pthread_self();
    on_worker(0);
    pthread_create(&other, 0, outlive_main, 0);
    pthread_exit(0);
}
