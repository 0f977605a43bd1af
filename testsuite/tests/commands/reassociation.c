/* Loops that may reassociate. With EXACT no operation rounds, so every order gives gcc's result. */
#include <stdio.h>
#include <stdlib.h>

#ifdef EXACT
#define TERM(i) ((i) * 7 % 13 - 5)
#define FACTOR(i) ((i) % 2 ? 0.5 : -2.0)
#else
#define TERM(i) (1.0 / ((i) * 7 % 1013 + 1))
#define FACTOR(i) (1 + 1e-4 / ((i) + 1))
#endif
#define KERNEL __attribute__((noinline)) static

KERNEL void several(const double *a, int n) {
    double sum = 3, product = 1, best = -9;
    float narrow = 0;
    long double wide = 0;
    int count = 0, at = -1, last = -1;
#pragma asterix reassociate
    for (int i = 0; i < n; i++) {
        sum += a[i];
        product *= FACTOR(i);
        wide += a[i];
        if (i % 3 == 0) narrow -= (float)a[i], count++;
        if (a[i] > best) best = a[i], at = i;
        if (i % 700 == 5) last = i;
    }
    printf("%a %a %a %La %d %a %d %d\n", sum, product, narrow, wide, count, best, at, last);
}

KERNEL double guarded(double *to, const double *from, int n) {
    double sum = -0.0;
#pragma asterix reassociate
    for (int i = 0; i < n; i++) sum += to[i] = from[i] * 1;
    return sum;
}

#pragma asterix reassociate
KERNEL double nested(const double *a, int n) {
    double sum = 0;
    for (int i = 0; i < n % 300; i++)
        for (int j = i; j < n; j++) sum += a[j];
    return sum;
}

KERNEL void within(double *to, const double *a, int n) {
    for (int i = 0; i < 20; i++) {
        double sum = i;
#pragma asterix reassociate
        for (int j = 0; j < n; j++) sum += a[j];
        to[i] = sum;
    }
}

int main(void) {
    static const int sizes[] = {-3, 0, 1, 511, 512, 513, 4099, 131072, 131101};
    for (volatile int k = 0; k < 9; k++) {
        int n = sizes[k];
        double *a = malloc(300000 * sizeof *a), *b = a + 150000;
        for (int i = 0; i < 150000; i++) a[i] = TERM(i), b[i] = -0.0;
        several(a, n);
        printf("%a\n", nested(a, n));
        printf("%a\n", guarded(b, b, n));
        printf("%a\n", guarded(b, a, n));
        within(b, a, n);
        within(a + 139050, a + 139000, n % 1000);
        printf("%a %a\n", b[19], a[139069]);
        /* The guard fails, and each iteration reads what the one before wrote. */
        printf("%a\n", guarded(a + 1, a, n));
        free(a);
    }
}
