/* Loops that reuse scratch memory of every kind, whose last contents are read afterwards. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))
enum { ROUNDS = 37, MOST = 96 };

static void show(const char *name, const void *data, size_t size) {
    unsigned long long hash = 14695981039346656037ull;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 1099511628211ull;
    printf("%s %016llx\n", name, hash);
}

static unsigned mix(unsigned x) {
    x = (x ^ x >> 15) * 2246822519u;
    return x ^ x >> 13;
}

static double table[MOST], results[ROUNDS];

KEEP static void partly_written(void) {
    for (int r = 0; r < ROUNDS; r++) {
        int n = 1 + mix(r) % MOST;
        for (int k = 0; k < n; k++) table[k] = sqrt(r * 3 + k);
        double sum = 0;
        for (int k = 0; k < n; k++) sum += table[mix(k + r) % n];
        results[r] = sum;
    }
    show("partly", table, sizeof table);
    show("partly", results, sizeof results);
}

/* The elements from `n` on keep what they held before the loop. */
KEEP static void padded(double *signal, int n, int length) {
    for (int r = 0; r < ROUNDS; r++) {
        for (int k = 0; k < n; k++) signal[k] = mix(r * n + k) % 100;
        double sum = 0;
        for (int k = 0; k < length; k++) sum += signal[mix(k) % length] * k;
        results[r] = sum;
    }
    show("padded", signal, length * sizeof *signal);
    show("padded", results, sizeof results);
}

KEEP static long swapped_rows(int *above, int *row, int width) {
    long total = 0;
    for (int r = 0; r < ROUNDS; r++) {
        int *old = above, *new = row;
        for (int j = 0; j <= width; j++) old[j] = j;
        for (unsigned i = 1; i <= 5 + mix(r) % 9; i++) {
            new[0] = i;
            for (int j = 1; j <= width; j++) {
                int best = old[j - 1] + (mix(i + r) % 4 != mix(j) % 4);
                if (old[j] + 1 < best) best = old[j] + 1;
                if (new[j - 1] + 1 < best) best = new[j - 1] + 1;
                new[j] = best;
                total += best & 1;
            }
            int *spare = old;
            old = new, new = spare;
        }
        total += old[width];
    }
    return total;
}

static int by_value(const void *a, const void *b) {
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

KEEP static void reverse(int *a, int low, int high) {
    if (low >= high) return;
    reverse(a, low + 1, high - 1);
    int spare = a[low];
    a[low] = a[high], a[high] = spare;
}

/* A running seed ahead of the work, calls that get the buffer, and output after it. */
KEEP static void sorted(int n) {
    int *sample = malloc(n * sizeof *sample);
    unsigned seed = 5;
    for (int r = 0; r < ROUNDS; r++) {
        seed = seed * 69069 + 1;
        for (int k = 0; k < n; k++) sample[k] = mix(seed + k) % 1000;
        qsort(sample, n, sizeof *sample, by_value);
        reverse(sample, 1, n - 1);
        printf("%d ", sample[n / 3]);
    }
    show("sorted", sample, n * sizeof *sample);
    free(sample);
}

/* The ordered part reads the buffer, and a local that the work has filled. */
KEEP static void appended(void) {
    static unsigned char block[MOST], out[ROUNDS * MOST];
    int used = 0;
    for (int r = 0; r < ROUNDS; r++) {
        int keys[MOST];
        for (int k = 0; k < MOST; k++) block[k * 7 % MOST] = mix(r + k);
        for (int k = 0; k < MOST; k++) keys[k] = block[block[k] % MOST] + mix(mix(mix(k + r))) % 7;
        for (int k = 0; k < MOST; k += 8)
            if (keys[k] & 1) out[used++] = block[k];
    }
    show("appended", out, used);
}

KEEP static void sorted_rows(int *rows, int width) {
    for (int r = 0; r < ROUNDS; r++) {
        int *row = rows + r * width;
        for (int i = 1; i < width; i++)
            for (int j = i; j > 0 && row[j - 1] > row[j]; j--) {
                int spare = row[j];
                row[j] = row[j - 1], row[j - 1] = spare;
            }
    }
    show("rows", rows, ROUNDS * width * sizeof *rows);
}

int main(int argc, char **argv) {
    partly_written();
    double *signal = malloc(MOST * sizeof *signal);
    for (int k = 0; k < MOST; k++) signal[k] = -k;
    padded(signal, 39 + argc, MOST - argc);
    padded(signal + 8, 7 * argc, 50);

    int *block = calloc(ROUNDS * MOST, sizeof *block);
    printf("%ld\n", swapped_rows(block, block + 41, 39 + argc));
    printf("%ld\n", swapped_rows(block + 60, block, 20));
    printf("%ld\n", swapped_rows(block, block + 10, 20));
    printf("%ld\n", swapped_rows(block, block, 20));
    show("swapped", block, 200 * sizeof *block);
    sorted(49 + argc);
    appended();
    for (int k = 0; k < ROUNDS * MOST; k++) block[k] = mix(k);
    sorted_rows(block, MOST - argc);
    sorted_rows(block + 1, 20);
    return 0;
}
