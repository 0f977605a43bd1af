/* Each loop extends its unsigned bound anew. Unless isl gets those as one parameter, it runs out of budget. */
#include <stdio.h>

static double first[900], second[900];

__attribute__((noinline)) void relax(double *a, double *b, unsigned n, unsigned m, unsigned stride, unsigned steps) {
    for (unsigned t = 0; t < steps; t++) {
        for (unsigned j = 1; j + 1 < m; j++) a[j] = t;
        for (unsigned i = 1; i + 1 < n; i++)
            for (unsigned j = 1; j + 1 < m; j++)
                b[i * stride + j] = (a[(i - 1) * stride + j - 1] - a[i * stride + j] + a[(i + 1) * stride + j + 1]) * 0.3;
        double *held = a;
        a = b, b = held;
    }
}

int main(void) {
    for (unsigned n = 0; n < 25; n += 3) {
        for (int i = 0; i < 900; i++) first[i] = i % 17, second[i] = i % 13;
        relax(first, second, n, 20, n % 2 ? 23 : 14 + n, n / 2);
        double sum = 0;
        for (int i = 0; i < 900; i++) sum += first[i] * (i + 1) - second[i] / (i + 1);
        printf("%a\n", sum);
    }
}
