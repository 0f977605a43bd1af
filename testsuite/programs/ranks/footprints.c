/* Loops whose reads and writes are found by an inspection, overlap between ranks, or must not be guessed. */
#include "show.h"

static int first[N + 1], column[8 * N], divisor[N], to[N][16], from[N][16], places[N], picked[N];
static double value[8 * N], x[N], y[N];
static long wild[N];
static char marks[N];

static APART void gather(const int *around) {
    EACH(i, N) picked[i] = around[places[i]];
}

void (*volatile hook)(const int *) = gather;

/* The end of the second array may be the start of the first. */
static APART void read_back_from_the_end(int n) {
    int before[n];
    EACH(i, n) before[i] = -i;
    gather(before);
    EACH(i, N) places[i] = -1 - i % 8;
    int after[n];
    after[0] = 1;
    for (int i = 1; i < n; i++) after[i] = after[i - 1] * 3 % 1001;
    gather(after + n);
    SHOW(picked);
}

int main(void) {
    EACH(i, N + 1) first[i] = i * 6 + i % 3;
    EACH(i, 8 * N) column[i] = i * 13 % N, value[i] = i * 0.5;
    EACH(i, N) x[i] = i, divisor[i] = i % 5 - 1, wild[i] = i % 4 ? i : 1L << 62;
    EACH(step, 3) {
        EACH(i, N) {
            double sum = 0;
            for (int k = first[i]; k < first[i + 1]; k++) sum += value[k] * x[column[k]];
            y[i] = sum;
        }
        EACH(i, N) x[i] = y[i] * 1e-3;
    }
    SHOW(x);

    /* The inspection also meets the divisions and rows that the loop skips. */
    EACH(i, N) EACH(j, 16) from[i][j] = i * j;
    EACH(i, N) if (divisor[i] > 0) EACH(j, 16) to[i][j] += from[i / divisor[i]][j];
    EACH(i, N) if (wild[i] < N) EACH(j, 16) to[i][j] += from[wild[i]][j];
    EACH(i, N) {
        int *row = divisor[i] ? NULL : from[i];
        if (row) EACH(j, 16) to[i][j] += row[j];
    }
    SHOW(to);

    /* Columns interleave in memory, and conditional writes leave their neighbours alone. */
    EACH(j, 16) EACH(i, N) to[i][j] += i > 0 ? to[i - 1][j] % 7 : j;
    EACH(i, N) if (i % 3 == one) marks[N - 1 - i] = (char)i;
    SHOW(to), SHOW(marks);

    /* The subscripts are differences of addresses, which are rank 0's. */
    char *start = marks + 100, *end = start + N / 2 * one;
    for (char *at = start + 1; at < end; at++) to[at - start][3] += divisor[at - start];
    SHOW(to);
    read_back_from_the_end(1024 * one);
}
