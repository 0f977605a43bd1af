/* Matrix products for the runtime's kernel, and arguments with which their guards have to fail. */
#include "data.h"

KERNEL plain(double *c, double *a, double *b, int n, int m, int p, int stride) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < p; j++) {
            double sum = 0;
            for (int k = 0; k < m; k++) sum += a[i * m + k] * b[k * p + j];
            c[i * stride + j] = sum;
        }
}

KERNEL by_rows(double **c, double **a, double **b, int n, double alpha) {
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
            for (int i = j; i < n; i++) c[i][j] -= alpha * (a[k][i] * b[j][k]);
}

KERNEL in_place(int n, double b[n][n], double a[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = i + 1; k < n; k++) b[i][j] += a[k][i] * b[k][j];
}

KERNEL blended(int n, double c[n][n], double a[n][n], double beta) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = -0.0;
            for (int k = 0; k < i; k++) sum += a[i][k] * a[j][k];
            c[i][j] = beta * c[i][j] + sum;
        }
}

KERNEL through_scratch(int n, double a[n][n][n], double b[n][n], double *row) {
    for (int r = 0; r < n; r++)
        for (int q = 0; q < n; q++) {
            for (int p = 0; p < n; p++) {
                row[p] = 0;
                for (int s = 0; s < n; s++) row[p] += a[r][q][s] * b[s][p];
            }
            for (int p = 0; p < n; p++) a[r][q][p] = row[p];
        }
}

int main(void) {
    static const int sizes[] = { 0, 1, 2, 9, 53 };
    for (int at = 0; at < 5; at++) {
        int n = opaque(sizes[at]), all = (n + 2) * (n + 2);
        double *a = doubles(all), *b = doubles(all), *c = doubles(all), *cube = doubles(n * n * n);
        plain(c, a, b, n, n + 1, n + 2, n + 2), SHOW(c, all);
        plain(c, a, b, n, n, n, n / 2), SHOW(c, all);
        plain(a + 1, a, b, n / 4, n / 4, n / 4, n / 4), SHOW(a, all);
        double *cs[60], *as[60], *bs[60];
        for (int i = 0; i < n; i++) cs[i] = c + (n - 1 - i) * n, as[i] = a + i * n, bs[i] = b + i / 2 * n;
        by_rows(cs, as, bs, n, 0.3), SHOW(c, all);
        cs[n / 2] = c + 1;
        by_rows(cs, as, bs, n, 0.3), SHOW(c, all);
        in_place(n, (void *)b, (void *)a), SHOW(b, all);
        blended(n, (void *)c, (void *)a, 0.7), SHOW(c, all);
        through_scratch(n, (void *)cube, (void *)a, c), SHOW(cube, n * n * n), SHOW(c, all);
    }
}
