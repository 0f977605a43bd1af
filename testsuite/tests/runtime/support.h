/* Helpers for the runtime's tests. A test passes by exiting with status 0. */
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime.h"

static inline void run(Piece *piece, void *context, int64_t pieces) {
    static Site site;
    __asterix_run(&site, piece, context, pieces);
}

static inline void add_one(void *counts, int64_t index) { ((int *)counts)[index]++; }

/* Each piece runs once, sees what the caller wrote, and is seen by the caller. */
static inline void check_loop(int pieces) {
    int counts[1024];
    for (int i = 0; i < pieces; i++) counts[i] = i;
    run(add_one, counts, pieces);
    for (int i = 0; i < pieces; i++) assert(counts[i] == i + 1);
}

typedef struct {
    pthread_t caller;
    void (*action)(void);
    atomic_int taken, done;
} Errand;

static inline void run_errand(void *context, int64_t index) {
    Errand *errand = context;
    if (pthread_equal(pthread_self(), errand->caller)) {
        while (!errand->done) sched_yield();
    } else if (!atomic_exchange(&errand->taken, 1)) {
        if (errand->action) errand->action();
        errand->done = 1;
    }
}

/* Has a worker call `action`, if that is not null. It hangs if there is no worker. */
static inline void on_worker(void (*action)(void)) {
    Errand errand = { pthread_self(), action };
    run(run_errand, &errand, 2);
}

static inline int count_threads(void) {
    DIR *folder = opendir("/proc/self/task");
    int count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}
