/* Sibling scopes share stack space. Without that, this recursion needs 32 MiB. */
#include "check.h"

__attribute__((noinline)) static int fill(volatile char *buffer, int value) {
    buffer[0] = buffer[16383] = value;
    return buffer[0];
}

#define SCOPE { char buffer[16384]; total += fill(buffer, depth & 7); if (total < 0) goto out; }
#define FOUR SCOPE SCOPE SCOPE SCOPE

static int descend(int depth) {
    int total = 0;
    FOUR FOUR FOUR FOUR
    if (depth > 0)
        total ^= descend(depth - 1) * 3 % 1001;
out:
    return total;
}

int main(void) {
    printf("%d\n", descend(128));
    CHECK(descend(0) == 0);
    return finish();
}
