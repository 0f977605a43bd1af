/* A loop that is far heavier than its estimate gets the workers during its first run. */
#include "support.h"

static void slow(void *counts, int64_t index) {
    usleep(2000);
    add_one(counts, index);
}

int main(void) {
    static Site site;
    int counts[64] = { 0 };
    int64_t pieces = __asterix_pieces(&site, 5000, 64);
    __asterix_run(&site, slow, counts, pieces);
    assert(pieces > 1 && count_threads() == 2);
    for (int i = 0; i < 64; i++) assert(counts[i] == (i < pieces));
}
