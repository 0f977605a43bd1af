/* Matrix products: triangular, transposed, reversed, in place, and with rows that are exchanged or repeated. */
#include "show.h"

#define M 70

static double a[M][M], b[M][M], c[M][M];

static APART double **matrix(int n, int salt) {
    double **rows = malloc(n * sizeof *rows);
    EACH(i, n) {
        rows[i] = malloc(n * sizeof **rows);
        EACH(j, n) rows[i][j] = (i * salt + j) % 13 * 0.1;
    }
    return rows;
}

static APART void multiply(int n, double **product, double **left, double **right) {
    EACH(i, n) EACH(j, n) EACH(k, n) product[i][j] += left[i][k] * right[k][j];
}

int main(void) {
    EACH(i, M) EACH(j, M) a[i][j] = i * 0.1 + j, b[i][j] = i - j * 0.3;
    EACH(i, M) EACH(j, M) EACH(k, M) c[i][j] += a[i][k] * b[k][j];
    EACH(i, M) EACH(j, i + 1) EACH(k, M) c[j][i] -= a[k][i] * b[j][k];
    SHOW(c);
    EACH(i, M) EACH(j, M) EACH(k, M) b[M - 1 - i][j] += a[i][M - 1 - k] * c[k][j];
    SHOW(b);

    double **p = matrix(M, 1), **q = matrix(M, 2), **r = matrix(M, 3);
    multiply(M * one, r, p, q);
    double *row = r[3];
    r[3] = r[60], r[60] = row;
    multiply(M * one, p, r, q);
    EACH(i, M / 2) r[i + M / 2] = r[i];
    multiply(M * one, r, p, q);
    double sum = 0;
    EACH(i, M) EACH(j, M) sum += p[i][j] + r[i][j];
    printf("%a\n", sum);
}
