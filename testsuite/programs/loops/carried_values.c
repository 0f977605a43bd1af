/* Reductions, last values and searches through conditions and nests, beside look-alikes that are serial. */
#include <limits.h>
#include <math.h>
#include <stdio.h>

#define N 997
static int v[N];
static double w[N];
_Thread_local long per_thread[N];

static void reductions(int n)
{
    int swing = INT_MIN, low = 50, any = 0;
    unsigned product = 3, mask = ~0u, high = 0;
    unsigned char narrow = 9;
    long nested = 5, run = 0;
    for (int i = 0; i < n; i++) {
        if (i == 400 || i == 401) swing += INT_MAX;
        if (v[i] < low) low = v[i];
        any |= v[i] == 40;
        product *= v[i] | 1;
        mask &= ~(1u << (v[i] & 15));
        high = (unsigned)v[i] > high ? (unsigned)v[i] : high;
        narrow += v[i];
    }
    for (int i = 0; i < n; i++)
        for (int k = v[i]; k > 0; k /= 3) {
            if (k == 7) break;
            if (k & 1) nested -= k; else nested += i;
        }
    for (int i = 0; i < n; i++) run = v[i] > 45 ? 0 : run + v[i];
    printf("%d %d %d %u %u %u %d %ld %ld\n", swing, low, any, product, mask, high, narrow, nested, run);
}

static void last_values(int n, int wanted)
{
    int row = -1, column = -1, j = -5, always = -1;
    double kept = 0.5;
    for (int i = 0; i < n; i++) {
        always = v[i];
        if (i % 3 == 0)
            for (j = 0; j < v[i] % 5; j++)
                if (v[i] + j == wanted) row = i, column = j, kept = w[i];
    }
    printf("%d %d %d %d %a\n", row, column, j, always, kept);
}

static void searches(int n, int side)
{
    int first = -1, last = -1, valid = -1, y = -1, x = -1, pivot = 0, records = 0, partly = -1;
    int a = -100, b = -100, c = 100, d = -100, e = -100;
    double peak = -INFINITY;
    for (int i = 0; i < n; i++) if (v[i] > a) a = v[i], first = i;
    for (int i = 0; i < n; i++) if (v[i] >= b) b = v[i], last = i;
    for (int i = 0; i < n; i++) if (i % 7 == 2 && v[i] < c) c = v[i], valid = i;
    for (int i = 0; i < side; i++)
        for (int j = 0; j < side; j++)
            if (w[i * side + j] >= peak) peak = w[i * side + j], y = i, x = j;
    for (int i = 1; i < n; i++) if (fabs(w[i]) > fabs(w[pivot])) pivot = i;
    for (int i = 0; i < n; i++) if (v[i] > d) d = v[i], records++;
    for (int i = 0; i < n; i++) {
        if (v[i] > e && i % 2) partly = i;
        if (v[i] > e) e = v[i];
    }
    printf("%d %d %d %d %d %a %d %d %d\n", first, last, valid, y, x, peak, pivot, records, partly);
}

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; i < N; i++) {
        v[i] = i * 7919 % 101 - 50;
        w[i] = i % 89 == 88 ? NAN : (i * 31 % 53 - 30) * 0.5;
        per_thread[i] = i * 3L;
    }
    for (int n = argc - 1; n <= N; n = n * 3 + 1) {
        reductions(n);
        last_values(n, 13);
        last_values(n, 1000);
        searches(n, n % 31);
    }
    reductions(N);
    searches(N, 31);
    printf("%ld\n", per_thread[N - 1] + per_thread[N / 2]);
}
