#include <math.h>
#include <stddef.h>
#include <stdio.h>

@TYPES@
typedef struct { int key; float weight; short tag; } Cell;

/* Every subscript lies within REACH of zero, and every argument within 8 of a pool's middle. */
enum { REACH = 1100, SIZE = 2 * (REACH + 8) };
static First pool_a[SIZE], pool_b[SIZE];
static Second pool_c[SIZE], pool_d[SIZE];
static Cell pool_cells[SIZE];
static int pool_map[SIZE];
static Second grid[48][16];

/* Hides values from the optimizer. */
static volatile int zero;
static unsigned long hash;

static void mix(unsigned long value) { hash = (hash ^ value ^ hash >> 29) * 1099511628211ul; }

/* All NaNs count as one: C does not fix their bits. */
static void mix_real(double value) {
    union { double real; unsigned long bits; } both = { value };
    mix(value == value ? both.bits : 1);
}
#define MIX(value) ((__typeof__(value))0.5 != 0 ? mix_real(value) : mix(value))

static void kernel(First *a, First *b, Second *c, Second *d, Cell *cells, int *map, int n, int m, int stride) {
@KERNEL@
}

static void run(First *a, First *b, Second *c, Second *d, int n, int m, int stride) {
    unsigned state = n * 16 + m;
    for (int i = 0; i < SIZE; i++) {
        state = state * 1664525u + 1013904223u;
        pool_a[i] = (First)((int)(state >> 24) - 100) / (First)3;
        pool_b[i] = (First)((int)(state >> 16 & 255) - 100) / (First)3;
        pool_c[i] = (Second)(state >> 12 & 127) / (Second)7;
        pool_d[i] = (Second)((int)(state >> 9 & 63) - 9);
        pool_cells[i] = (Cell){ (int)(state >> 8) - 9999, (state >> 20) / 9.0f, state >> 27 };
        pool_map[i] = stride > 0 ? i * 7 % 48 : (int)(state >> 10) % 48;
        grid[i / 16 % 48][i % 16] = state >> 26;
    }
    int middle = SIZE / 2;
    kernel(a + middle, b + middle, c + middle, d + middle, pool_cells + middle, pool_map + middle, n, m, stride);
    for (int i = 0; i < SIZE; i++) {
        MIX(pool_a[i]), MIX(pool_b[i]), MIX(pool_c[i]), MIX(pool_d[i]), MIX(grid[i / 16 % 48][i % 16]);
        mix(pool_cells[i].key), mix_real(pool_cells[i].weight), mix(pool_cells[i].tag);
    }
    printf("%016lx\n", hash);
}

int main(void) {
@CALLS@
    return 0;
}
