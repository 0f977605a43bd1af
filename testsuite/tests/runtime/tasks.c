/* Loops and trees of nested forks in turn, as many of each as the argument says, with pauses in which workers fall
 * asleep. Each task runs once, and errno and the floating-point flags end as in serial order. */
#include "support.h"

#include <fenv.h>

typedef struct {
    unsigned seed;
    int depth;
    /* Of each child: a hash of its subtree. */
    unsigned results[4];
} Fork;

static unsigned visit(unsigned seed, int depth, uintptr_t handle);

static void task(void *context, int64_t index, uintptr_t handle) {
    Fork *fork = context;
    fork->results[index] += visit(fork->seed * 2654435761u + index * 40503, fork->depth - 1, handle);
}

static unsigned visit(unsigned seed, int depth, uintptr_t handle) {
    seed ^= seed >> 15;
    if (seed % 7 == 0) errno = seed % 100;
    if (seed % 61 == 0) feraiseexcept(FE_DIVBYZERO);
    if (seed % 8191 == 0 && handle) sched_yield();
    Fork fork = { seed, depth };
    int count = depth ? 1 + seed / 8 % 4 : 0;
    if (handle && count) __asterix_fork(handle, task, &fork, count);
    else for (int i = 0; i < count; i++) task(&fork, i, 0);
    for (int i = 0; i < count; i++) seed = seed * 31 + fork.results[i];
    return seed;
}

static unsigned outcome(unsigned seed, uintptr_t handle) {
    errno = -1;
    feclearexcept(FE_ALL_EXCEPT);
    unsigned hash = visit(seed, seed % 128 ? 1 + seed % 3 : 9, handle);
    return (hash * 131 + errno) * 2 + !!fetestexcept(FE_DIVBYZERO);
}

static void within_loop(void *sites, int64_t index) { assert(outcome(index, (uintptr_t)sites) == outcome(index, 0)); }

int main(int argc, char **argv) {
    /* The first is left to its own judgement, and the second always shares. */
    static Site sites[2] = { { 0 }, { { 0, 1 } } };
    for (int round = 0; round < atoi(argv[1]); round++) {
        assert(outcome(round, (uintptr_t)&sites[round % 5 != 0]) == outcome(round, 0));
        check_loop(2 + round % 40);
        if (round % 1000 == 0) {
            run(within_loop, &sites[1], 4);
            usleep(1500);
        }
    }
}
