/* Arrays that a loop only combines integers into. */
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline)) static void

enum { COUNT = 3000, BINS = 97 };
static int data[COUNT];
static unsigned char bytes[COUNT];
static long table[BINS];
static volatile int count = COUNT, bins = BINS;

static void show(const char *name, const void *memory, size_t size) {
    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const unsigned char *)memory)[i]) * 16777619u;
    printf("%s %08x\n", name, hash);
}

KERNEL on_the_stack(int n) {
    unsigned seen[256] = {0};
    for (int i = 0; i < n; i++) seen[bytes[i]]++;
    show("stack", seen, sizeof seen);
}

KERNEL in_a_static(int n) {
    for (int i = 0; i < n; i++) table[data[i]] -= i;
}

KERNEL on_the_heap(int n, int size) {
    int *own = calloc(size, sizeof *own);
    for (int i = 0; i < n; i++) own[data[i]] += 3;
    show("heap", own, size * sizeof *own);
    free(own);
}

KERNEL by_remainder(long *to, int n, unsigned size) {
    for (int i = 0; i < n; i++) to[(data[i] * 2654435761u) % size] ^= i * 77L;
}

KERNEL clamped(long *to, int n, int size) {
    for (int i = 0; i < n; i++) {
        int bin = data[i] * 3 - 50;
        if (bin < 0) bin = 0;
        if (bin >= size) bin = size - 1;
        to[bin]++;
    }
}

KERNEL tested(long *to, int n, int size) {
    for (int i = 0; i < n; i++) {
        int bin = data[i] * 2 - 20;
        if (bin >= 0 && bin < size) to[bin] |= 1L << i % 60;
    }
}

/* The pointer leads to the middle of the array, and only a first pass can find the range. */
KERNEL inspected(long *middle, int rows, int columns) {
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++)
            if (data[y * columns + x] % 5) middle[data[y * columns + x] - BINS / 2] += x;
}

struct cell {
    int count;
    short least;
    unsigned char wraps, untouched;
    long sum;
    unsigned most, mask;
};

KERNEL fields(struct cell *cells, int n) {
    for (int i = 0; i < n; i++) {
        struct cell *cell = &cells[data[i]];
        short small = (short)(i * 7919);
        unsigned large = i * 2654435761u;
        cell->count++;
        cell->wraps += 200;
        cell->sum += small + cell->untouched;
        cell->mask &= large | large >> 3 | large >> 7 | large >> 9;
        if (small < cell->least) cell->least = small;
        cell->most = large > cell->most ? large : cell->most;
    }
}

/* A piece's own sum overflows, though the running one does not. */
KERNEL near_the_limit(int *to, int n) {
    for (int i = 0; i < n; i++) to[i & 1] += i < 4 ? INT_MAX - 1 : 0;
}

KERNEL with_scalars(int n) {
    int total = 0, last = -1, at = 0;
    float best = -1;
    for (int i = 0; i < n; i++) {
        float score = (float)(bytes[i] % 50);
        table[data[i]]++;
        total += data[i];
        if (data[i] == 5) last = i;
        if (score > best) best = score, at = i;
    }
    printf("%d %d %g %d\n", total, last, best, at);
}

KERNEL counters(long *even, long *odd, long *to, int n) {
    for (int i = 0; i < n; i++) {
        if (data[i] & 1)
            *odd += i;
        else
            *even += 1;
        to[i % 8] += 2;
    }
}

KERNEL never(long *nowhere, int n) {
    for (int i = 0; i < n; i++)
        if (data[i] < 0) nowhere[bytes[i]]++;
}

int main(void) {
    for (int i = 0; i < COUNT; i++) data[i] = i * i % 1009 % BINS, bytes[i] = (unsigned char)(i * i >> 3);
    static struct cell cells[BINS];
    for (int i = 0; i < BINS; i++) cells[i].mask = ~0u, cells[i].untouched = (unsigned char)i;
    int sizes[] = {count, 0, 1, 2, 7};
    for (int round = 0; round < 5; round++) {
        int n = sizes[round], limits[2] = {INT_MIN, INT_MIN};
        on_the_stack(n);
        in_a_static(n);
        on_the_heap(n, bins);
        by_remainder(table + round, n, bins - round);
        clamped(table + round, n, bins - round);
        tested(table + round, n, bins - round);
        inspected(table + BINS / 2 + (n < 0), n / 30, 30);
        fields(cells + (n < 0), n);
        near_the_limit(limits, n);
        with_scalars(n);
        counters(table + 20, table + 20 + round, table + round * 4, n);
        never(round ? NULL : table, n);
        show("table", table, sizeof table);
        show("cells", cells, sizeof cells);
        show("limits", limits, sizeof limits);
    }
}
