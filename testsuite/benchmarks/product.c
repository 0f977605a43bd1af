/* A plain matrix product beside the peak of the machine, in turns. Asterix compiles this file, and gcc peak.c. */
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 9 };

double seconds(void);
double peak_flops(void);

static void multiply(double *c, const double *a, const double *b, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 2000;
    double *a = malloc(sizeof *a * n * n), *b = malloc(sizeof *b * n * n), *c = malloc(sizeof *c * n * n);
    if (!a || !b || !c) return 1;
    for (int i = 0; i < n * n; i++) a[i] = i % 7 / 7.0, b[i] = i % 11 / 11.0, c[i] = 1;
    double best = 0, peak = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double limit = peak_flops(), start = seconds();
        multiply(c, a, b, n);
        double flops = 2.0 * n * n * n / (seconds() - start);
        best = flops > best ? flops : best, peak = limit > peak ? limit : peak;
    }
    printf("product, n = %d: %.1f GFLOP/s\n", n, best / 1e9);
    printf("peak without FMA: %.1f GFLOP/s\n", peak / 1e9);
    printf("share: %.0f%%\n", 100 * best / peak);
    return c[n * n / 2] < 1;
}
