/* Prints the number of threads after a loop and, if that is one, the order of the loop's pieces. Before its
 * first loop it keeps itself to one core. */
#include "support.h"

static atomic_int position;

static void note(void *order, int64_t index) { ((char *)order)[position++] = 'a' + index; }

int main(void) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    assert(sched_setaffinity(0, sizeof cores, &cores) == 0);

    static Site site;
    assert(__asterix_pieces(&site, INT64_MAX, 5000) == 1024 && __asterix_pieces(&site, INT64_MAX, 0) == 1);
    assert(count_threads() == 1);

    char order[13] = "";
    run(note, order, 12);
    check_loop(3);
    printf("%d %s", count_threads(), count_threads() == 1 ? order : "-");
}
