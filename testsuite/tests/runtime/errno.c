/* errno ends as the highest piece left it, and is otherwise unchanged. */
#include "support.h"

static void fail_below(void *limit, int64_t index) {
    if (index < *(int *)limit) errno = 1000 + index;
}

static void clear_last(void *context, int64_t index) { errno = index == 63 ? 0 : EDOM; }

static void fail_inside(void *context, int64_t index) {
    if (index == 5) run(fail_below, &(int){ 3 }, 8);
    else check_loop(4);
}

int main(void) {
    for (int round = 0; round < 500; round++) {
        static Site site;
        int limit = round % 65;
        errno = 7;
        run(fail_below, &limit, __asterix_pieces(&site, INT64_MAX, 64));
        assert(errno == (limit ? 999 + limit : 7));
        run(clear_last, 0, 64);
        assert(errno == 0);
        run(fail_inside, 0, 16);
        assert(errno == 1002);
    }
}
