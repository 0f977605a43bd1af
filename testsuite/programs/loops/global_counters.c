/* Functions that count in global variables, called from loops and from themselves. */
#include <stdio.h>
#include <stdlib.h>

static long calls, seen;
static struct { int leaves; char tag; unsigned long long depth; } stats = {2000000000, 'x', 5};
static unsigned compared;

static int walk(int n, int depth) {
    calls++;
    if (n < 2) {
        stats.leaves += n ? 1000 : -1700;
        stats.depth -= depth;
        return n;
    }
    return walk(n - 1, depth + 1) * 3 % 1000 + walk(n - 2, depth + 1);
}

/* The count decides the result, so the calls keep their order. */
static int numbered(int n) {
    seen++;
    return n < 2 ? seen % 7 : (numbered(n - 1) * 5 + 1) % 1000 + (n & 1 ? numbered(n - 2) : 0) * 0;
}

static int by_value(const void *a, const void *b) {
    compared++;
    return *(const int *)a - *(const int *)b;
}

__attribute__((noinline)) static int median(int seed) {
    int values[9];
    for (int k = 0; k < 9; k++) values[k] = (seed + k * k) % 11;
    compared += 100;
    qsort(values, 9, sizeof *values, by_value);
    return values[4];
}

int main(void) {
    int results[3][40];
    for (int i = 0; i < 40; i++) results[0][i] = walk(i % 9, 0);
    for (int i = 0; i < 40; i++) results[1][i] = numbered(i % 2 + 1) + walk(3, i) + calls;
    for (int i = 0; i < 40; i++) results[2][i] = median(i);
    for (int i = 0; i < 120; i++) printf("%d ", results[i / 40][i % 40]);
    printf("\n%ld %ld %d %c %llu %u\n", calls, seen, stats.leaves, stats.tag, stats.depth, compared);
    return 0;
}
