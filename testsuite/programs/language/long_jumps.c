/* setjmp returns again, with volatile locals as they were last. */
#include <setjmp.h>
#include "check.h"

static jmp_buf recovery;

static void descend(int depth, int code) {
    if (depth == 0) longjmp(recovery, code);
    descend(depth - 1, code);
}

int main(void) {
    volatile int trail = 0;
    switch (setjmp(recovery)) {
    case 0: trail = 1; descend(5, 2); break;
    case 2: trail = 10 * trail + 2; descend(3, 0); break;
    case 1: trail = 10 * trail + 3;
    }
    CHECK(trail == 123);
    return finish();
}
