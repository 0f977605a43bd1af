/* Nests that change their own tables of row pointers. A row is the one that was loaded, not the one there later. */
#include <stdio.h>

#define N 40

static double a[N][N], b[N][N], c[N][N], *rows[N];

__attribute__((noinline)) void replaces_after_loading(int n) {
    for (int i = 0; i < n; i++) {
        double *row = rows[i];
        rows[i] = rows[n - 1 - i];
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i][j] += row[k] * b[k][j];
    }
}

__attribute__((noinline)) void refills_the_table(int n) {
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < n; k++) rows[k] = b[(k + i) % n];
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i][j] += a[i][k] * rows[k][j];
    }
}

int main(void) {
    void (*volatile nests[])(int) = {replaces_after_loading, refills_the_table};
    for (int nest = 0; nest < 2; nest++) {
        for (int i = 0; i < N; i++) {
            rows[i] = a[i];
            for (int j = 0; j < N; j++) a[i][j] = (i * 3 + j * 7) % 11, b[i][j] = (i * 5 + j) % 13;
        }
        nests[nest](N - 1);
        double sum = 0;
        for (int i = 0; i < N * N; i++) sum += c[i / N][i % N] * (i + 1);
        printf("%a\n", sum);
    }
}
