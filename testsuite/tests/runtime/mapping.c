/* Prints whether a worker is bound to one processor. It is never outside the process's mask, and the program's own
 * thread keeps that mask. */
#include "support.h"

static cpu_set_t of_worker;

static void look(void) { assert(sched_getaffinity(0, sizeof of_worker, &of_worker) == 0); }

int main(void) {
    cpu_set_t before, after, common;
    assert(sched_getaffinity(0, sizeof before, &before) == 0);
    on_worker(look);
    assert(sched_getaffinity(0, sizeof after, &after) == 0 && CPU_EQUAL(&before, &after));
    CPU_AND(&common, &before, &of_worker);
    assert(CPU_EQUAL(&common, &of_worker));
    printf("%d of %d", CPU_COUNT(&of_worker), CPU_COUNT(&before));
}
