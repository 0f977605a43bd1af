/* A loop over `h * w` elements runs when both are negative, so it is not always `h` rows of `w`. */
#include "data.h"

#define N 40

static double a[N][N], b[N][N], c[N][N], x[N], y[N];

KERNEL sums(int n, long h, long w, const double *p) {
    for (int t = 0; t < n; t++) {
        double v = 0;
        for (int row = 0; row < 20; row++) v += p[row * w];
        if (x[t] > 3) {
            for (long i = 0; i < h * w; i++) y[t] += p[i];
            v = y[t];
        }
        x[t] = v;
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[t][j] += a[t][k] * b[k][j];
    }
}

int main(void) {
    for (int i = 0; i < N; i++) x[i] = i % 7, a[i][i] = i, b[i][N - 1 - i] = 2;
    sums(opaque(N), opaque(-4), opaque(-5), doubles(200) + 100);
    SHOW(x, N);
    SHOW(y, N);
    SHOW(c, N);
}
