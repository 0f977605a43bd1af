/* An inner loop that leaves early may have a bound such as SIZE_MAX, which must not read as negative:
   the loop would seem empty, and its rows apart. */
#include <stdint.h>
#include <stdio.h>

static unsigned cells[40000];
static volatile size_t no_limit = SIZE_MAX, rows = 900;

static __attribute__((noinline)) void given_limit(size_t n, size_t limit) {
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < limit; j++) {
            if (j * j > 9000)
                break;
            cells[i * 32 + j] = cells[i * 32 + j] * 3 + i;
        }
}

static __attribute__((noinline)) void wrapped_limit(size_t n) {
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < 5 - i; j++) {
            if (j * j > 900)
                break;
            cells[i * 8 + j] = cells[i * 8 + j] * 3 + i;
        }
}

static void print_hash(void) {
    unsigned hash = 0;
    for (int i = 0; i < 40000; i++)
        hash = hash * 31 + cells[i];
    printf("%08x\n", hash);
}

int main(void) {
    given_limit(rows, no_limit);
    print_hash();
    wrapped_limit(rows);
    print_hash();
}
