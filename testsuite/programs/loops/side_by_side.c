/* Serial loops and calls that can run beside each other, next to some that cannot. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define N 400

static void smooth(double *x, int n) {
    for (int i = 1; i < n; i++) x[i] = 0.5 * x[i - 1] + x[i] / 3;
}

static double fold(const double *x, int n) {
    double value = 0;
    for (int i = 0; i < n; i++) value = value * 0.99 + x[i];
    return value;
}

static void roots(double *x, int n) {
    for (int i = 1; i < n; i++) x[i] = fmax(0, sqrt(x[i - 1] - 2));
}

static void powers(double *x, int n) {
    for (int i = 1; i < n; i++) x[i] = fmin(800, exp(x[i - 1]));
}

static double halve(double x) { return x / 2; }
static double twice(double x) { return x * 2; }

static struct { void (*filter)(double *, int); double (*steps[2])(double); } table = { smooth, { halve, twice } };

int main(int argc, char **argv) {
    int n = N - argc;
    double *a = malloc(N * sizeof *a), *b = malloc(N * sizeof *b), *c = malloc(N * sizeof *c);
    for (int i = 0; i < N; i++) a[i] = i % 7, b[i] = i % 11, c[i] = table.steps[i % 3 == argc](i);
    puts("chains");
    table.filter(a, n);
    table.filter(b, n);
    double x = fold(a, n), y = fold(b, n), z = fold(c, n);
    c[0] = x + y;
    smooth(c, n);
    printf("%a %a %a %a\n", x, y, z, c[n - 1]);

    double *either = argc > 5 ? b : a;
    smooth(a, n);
    x = fold(either, n);
    smooth(a + 1, n - 1);
    printf("%a %a\n", x, a[n - 1]);

    errno = 0;
    roots(a, n);
    powers(b, n);
    printf("%d\n", errno);
    powers(c, n);
    powers(a, n);
    roots(c, n);
    printf("%d %a %a %a\n", errno, a[9], b[9], c[9]);
}
