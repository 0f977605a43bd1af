/* Loops with a serial source or sink around pure work, and loops that only look so. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) static

static int steps(long n) {
    int count = 0;
    for (; n > 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
    return count;
}

KERNEL double integral(int from, int to) {
    double sum = 0;
    for (int i = from; i < to; i++) sum += exp(-i * 0.01) * sin(i);
    return sum;
}

KERNEL double sampled(int n, unsigned long *state) {
    long double sum = 0;
    for (int i = 0; i < n; i++) {
        *state = *state * 6364136223846793005ul + 1442695040888963407ul;
        double x = (*state >> 11) * 0x1p-53;
        sum += x * sinl(x) + log(x + 1);
    }
    return sum;
}

KERNEL double with_rand(int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += steps(rand() % 1000) * 0.1;
    return sum;
}

KERNEL int records(int n, int *found) {
    int best = 0, count = 0;
    for (int i = 1; i <= n; i++) {
        int length = steps(i);
        if (length > best) best = length, found[count++] = i, printf("%d takes %d\n", i, length);
    }
    return count;
}

KERNEL float with_a_local(int n) {
    float total = 0;
    for (int i = 0; i < n; i++) {
        float powers[40];
        powers[0] = 1;
        for (int k = 1; k < 40; k++) powers[k] = powers[k - 1] * 0.9f + i;
        total += powers[steps(i) % 40];
    }
    return total;
}

KERNEL void reads_its_results(double *a, int n) {
    for (int i = 1; i < n; i++) a[i] = sin(a[i / 2] + i) + cos(a[i - 1]);
}

KERNEL double feeds_its_source(int n) {
    double x = 0.5, sum = 0;
    for (int i = 0; i < n; i++) x = cos(x + i), sum += tan(x) + exp(x) + sin(x);
    return sum;
}

int main(void) {
    static const int sizes[] = { 0, 1, 6, 7, 8, 50, 20000 };
    static double a[20000];
    unsigned long state = 1;
    int found[100] = { 0 };
    for (int at = 0; at < 7; at++) {
        int n = sizes[at];
        printf("%a %a\n", integral(-3, n), integral(n, 2));
        printf("%a\n", sampled(n, &state));
        printf("%a\n", with_rand(n));
        printf("%d\n", records(n, found));
        reads_its_results(a, n);
        printf("%lx %d %a %a %a\n", state, found[3], with_a_local(n), a[n / 2], feeds_its_source(n));
    }
}
