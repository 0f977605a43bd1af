/* Triangular nests, pivots, and the order in which `errno` is set. */
#include <errno.h>
#include <math.h>

#include "data.h"

KERNEL cholesky(int n, double a[n][n]) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            double rest = a[i][j];
            for (int k = 0; k < j; k++) rest -= a[i][k] * a[j][k];
            a[i][j] = rest / a[j][j];
        }
        for (int k = 0; k < i; k++) a[i][i] -= a[i][k] * a[i][k];
        a[i][i] = sqrt(a[i][i]);
    }
}

KERNEL eliminate(double **a, int n, int k) {
    for (int i = k + 1; i < n; i++) {
        double factor = a[i][k] / a[k][k];
        for (int j = k + 1; j < n; j++) a[i][j] -= factor * a[k][j];
    }
}

/* A negative diagonal changes the pivot's own row and column as they are read. */
KERNEL paths(int n, double d[n][n]) {
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) d[i][j] = d[i][k] + d[k][j] < d[i][j] ? 0.4 * (d[i][k] + d[k][j]) : d[i][j];
}

KERNEL logarithms(double *a, double *b, int n) {
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++) b[i * n + j] = log(a[i * n + j]) > -1;
}

int main(void) {
    static const int sizes[] = { 1, 2, 3, 41 };
    for (int at = 0; at < 4; at++) {
        int n = opaque(sizes[at]), all = n * n;
        double *a = doubles(all), *b = doubles(all), *rows[41];
        for (int i = 0; i < n; i++) a[i * n + i] += n, b[i * n + i] += n, rows[i] = b + i * n;
        cholesky(n, (void *)a), SHOW(a, all);
        for (int k = 0; k < n; k++) eliminate(rows, n, k);
        SHOW(b, all);
        rows[n - 1] = rows[n / 2];
        eliminate(rows, n, 0), SHOW(b, all);
        a = doubles(all);
        paths(n, (void *)a), SHOW(a, all);
        /* By columns the zero comes last, and by rows the negative number. */
        for (int i = 0; i < all; i++) a[i] = 1;
        a[n - 1] = 0, a[(n - 1) * n] = -1, errno = 0;
        logarithms(a, b, n);
        printf("%d\n", errno), SHOW(b, all);
    }
}
