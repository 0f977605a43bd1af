/* Arrays with arbitrary contents, and a hash of every bit in them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Hides a size from the optimizer. */
static int opaque(int number) {
    volatile int kept = number;
    return kept;
}

static double *doubles(int count) {
    static unsigned state = 1;
    double *values = malloc((count + 1) * sizeof *values);
    for (int i = 0; i <= count; i++) {
        state = state * 1664525u + 1013904223u;
        values[i] = (state >> 12) / 1048573.0 - 0.4;
    }
    return values;
}

static void show(const char *name, const void *data, size_t bytes) {
    unsigned long hash = 14695981039346656037ul;
    for (size_t i = 0; i < bytes; i++) hash = (hash ^ ((const unsigned char *)data)[i]) * 1099511628211ul;
    printf("%s %016lx\n", name, hash);
}

#define SHOW(array, count) show(#array, array, (count) * sizeof *(array))
#define KERNEL __attribute__((noinline)) static void
