/* Many loops of every size: back to back, after pauses in which workers fall asleep, nested, and from
 * several threads at once. */
#include "support.h"

static void nested(void *counts, int64_t index) {
    check_loop(1 + index * 5);
    if (index == 3) usleep(300);
    add_one(counts, index);
}

static void *loops(void *seed) {
    unsigned state = (uintptr_t)seed;
    for (int round = 0; round < 3000; round++) {
        check_loop(1 + rand_r(&state) % (round % 16 ? 8 : 1024));
        if (round % 200 == 0) {
            int counts[8] = { 0 };
            run(nested, counts, 8);
            for (int i = 0; i < 8; i++) assert(counts[i] == 1);
            usleep(rand_r(&state) % 2000);
        }
    }
    return 0;
}

int main(void) {
    pthread_t threads[3];
    /* The first round's threads start the pool and stop it; the second finds it running. */
    for (int round = 0; round < 2; round++) {
        for (uintptr_t i = 0; i < 3; i++) assert(pthread_create(&threads[i], 0, loops, (void *)i) == 0);
        for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
        loops(0);
    }
}
