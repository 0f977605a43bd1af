/* Statements that write no memory: one still sets errno, and a scalar that only they read clobbers no element. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

#define N 40

static double a[N][N], b[N][N], c[N][N], x[N], y[N];

__attribute__((noinline)) void only_sets_errno(int n) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
        double root = sqrt(y[i]);
        (void)root;
    }
}

__attribute__((noinline)) void only_loops(int n) {
    for (int i = 0; i < n; i++) {
        double value = y[i] * 3;
        x[i] = 5;
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
        while (value < 100) value = value * value + 2;
    }
}

int main(void) {
    volatile int n = N;
    for (int i = 0; i < N; i++) y[i] = i % 5 - 0.5, a[i][i] = i, b[i][N - 1 - i] = 2;
    errno = 0;
    only_sets_errno(n);
    printf("%d\n", errno == EDOM);
    only_loops(n);
    for (int i = 0; i < N; i++) printf("%g %g\n", x[i], c[i][N - 1 - i]);
}
