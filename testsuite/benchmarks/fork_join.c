/* What the runtime costs: an empty fork and join, and the refusal to share a small loop. */
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "../tests/runtime/runtime.h"

enum { ROUNDS = 20, REPEATS = 10000 };

static Site site;
static _Alignas(128) atomic_int arrived;

static void nothing(void *context, int64_t index) {}

/* The caller cannot take both pieces, so a worker has to hear of the loop, run its piece and report. */
static void meet(void *context, int64_t index) {
    if (index == 1) atomic_store_explicit(&arrived, 1, memory_order_release);
    else while (!atomic_load_explicit(&arrived, memory_order_acquire)) __builtin_ia32_pause();
}

static void empty_loop(void) { __asterix_run(&site, nothing, 0, 2); }

static void round_trip(void) {
    atomic_store_explicit(&arrived, 0, memory_order_relaxed);
    __asterix_run(&site, meet, 0, 2);
}

static void small_loop(void) {
    static Site small;
    __asterix_run(&small, nothing, 0, __asterix_pieces(&small, 50, 50));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void measure(const char *name, void (*action)(void)) {
    double best = 1e30;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        for (int i = 0; i < REPEATS; i++) action();
        double each = (now() - start) / REPEATS;
        if (each < best) best = each;
    }
    printf("%-42s %7.1f ns\n", name, best);
}

int main(void) {
    static Site probe;
    measure("a loop too small to share", small_loop);
    measure("fork and join, whoever takes the pieces", empty_loop);
    if (__asterix_pieces(&probe, 1000000000, 2) == 2) measure("fork and join, with a piece on a worker", round_trip);
}
