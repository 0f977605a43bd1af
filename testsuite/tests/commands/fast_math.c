/* Sums and products of many lengths. With EXACT no operation rounds, so every order gives gcc's result. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
enum { N = 200003, M = 75 };
static double x[N], y[N], a[M][M], b[M][M], c[M][M];
static float u[N];

APART double dot(double *p, double *q, int n) {
    double s = 1;
    for (int i = 0; i < n; i++) s += p[i] * q[i];
    return s;
}

APART float some(float *p, int n) {
    float s = 0;
    int count = 0;
    for (int i = 0; i < n; i++)
        if (p[i] > 0.5f) s -= p[i], count++;
    return s / (count + 1);
}

/* Its guard fails when `to` is just below `from`, which changes no term. */
APART double moving(double *to, double *from, int n) {
    double s = 0;
    for (int i = 0; i < n; i++) s += to[i] = from[i] * 2 + 1;
    return s;
}

APART void products(void) {
    for (int i = 0; i < M; i++)
        for (int j = 0; j < M; j++)
            for (int k = 0; k < M; k++) c[i][j] -= a[i][k] * b[k][j];
}

static double number(void) {
#ifdef EXACT
    return rand() % 5;
#else
    return rand() / (double)RAND_MAX;
#endif
}

int main(void) {
    static const int lengths[] = {0, 1, 31, 32, 33, 47, 512, 529, 5000, N - 1};
    for (int i = 0; i < N; i++) x[i] = number(), y[i] = number(), u[i] = number();
    for (int i = 0; i < M * M; i++) a[i / M][i % M] = number(), b[i / M][i % M] = number();
    for (int at = 0; at < 10; at++) {
        int n = lengths[at];
        printf("%.17g\n%.9g\n", dot(x, y, n), some(u, n));
        double apart = moving(y, x + 1, n), overlapping = moving(x, x + 1, n);
        printf("%.17g\n%d\n", apart, apart == overlapping);
    }
    products();
    for (int i = 0; i < M; i++) printf("%.17g\n", c[i][i * 7 % M]);
    printf("%.17g\n", sqrt(dot(x, x, N)));
}
