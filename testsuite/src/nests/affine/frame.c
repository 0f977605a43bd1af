#include <errno.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

@TYPES@

/* No size exceeds DIM - 6, and no subscript of a matrix or cube exceeds the largest size by more than 4. */
enum { DIM = 32, POOL = 4096, CUBE = DIM * DIM * DIM };
static Real pool_a[POOL], pool_b[POOL], pool_c[POOL], pool_d[POOL], pool_u[4 * DIM], pool_v[4 * DIM];
static Real grid_a[DIM][DIM], grid_b[DIM][DIM], grid_c[DIM][DIM], grid_d[DIM][DIM];
static Real *rows_a[DIM], *rows_b[DIM], *rows_c[DIM], *rows_d[DIM];
static Real cube_e[CUBE], cube_f[CUBE], scratch[DIM];

/* Hides values from the optimizer. */
static volatile int zero;
static unsigned long hash;
static unsigned state;

/* All NaNs count as one: C does not fix their bits. */
static void mix(double value) {
    union { double real; unsigned long bits; } both = { value };
    hash = (hash ^ (value == value ? both.bits : 1) ^ hash >> 29) * 1099511628211ul;
}

/* Keeps a NaN or an infinity from spreading, and hiding other differences. */
static Real tame(Real value) { return value < 4 ? value : 0.25f; }

__attribute__((noinline)) static void kernel(Real *pa, Real *pb, Real *pc, Real *pd, Real *u, Real *v, Size n, Size m,
                                             Size p, Size steps, Size stride, Size width, Real alpha) {
@KERNEL@
}

/* Hashes an array, and fills it anew. */
__attribute__((noinline)) static void renew(void *array, size_t bytes) {
    for (Real *at = array; bytes > 0; at++, bytes -= sizeof *at) {
        mix(*at);
        state = state * 1664525u + 1013904223u;
        *at = ((int)(state >> 16) - 30000.5f) / 35001;
    }
}
#define RENEW(array) renew(&array, sizeof array)

static void renew_all(void) {
    RENEW(pool_a), RENEW(pool_b), RENEW(pool_c), RENEW(pool_d), RENEW(pool_u), RENEW(pool_v);
    RENEW(grid_a), RENEW(grid_b), RENEW(grid_c), RENEW(grid_d), RENEW(cube_e), RENEW(cube_f), RENEW(scratch);
}

/* Rows `stride` apart: rising, falling, scattered, or with one of them twice. */
__attribute__((noinline)) static void point(Real **rows, Real *first, int stride, int order) {
    for (int row = 0; row < DIM; row++) rows[row] = first + (order == 1 ? DIM - 1 - row : order == 2 ? row * 5 % DIM : row) * stride;
    if (order == 3) rows[4] = rows[2];
}

__attribute__((noinline)) static void run(Real *a, Real *b, Real *c, Real *d, Real *u, Real *v, int n, int m, int p,
                                          int steps, int stride, int width, int order) {
    point(rows_a, a, stride, order), point(rows_b, b, stride, order), point(rows_c, c, stride, order), point(rows_d, d, stride, order);
    errno = 0;
    kernel(a, b, c, d, u, v, n + zero, m + zero, p + zero, steps + zero, stride + zero, width + zero, 0.3f + zero);
    int error = errno;
    renew_all();
    printf("%016lx %d\n", hash, error);
}

int main(void) {
    renew_all();
@CALLS@
    return 0;
}
