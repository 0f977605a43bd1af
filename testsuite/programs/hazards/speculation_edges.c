/* Slices of no bytes, and reductions that leave a speculative loop from its ordered part. */
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))
unsigned rows[20000], scratch[256];
int count = 600, width = 64;

static unsigned work(unsigned x) {
    do x = (x ^ x >> 15) * 2246822519u + 1;
    while (x % 61);
    return x;
}

KEEP static void overruns_its_row(int stride) {
    for (int i = 0; i < count; i++) {
        unsigned *row = rows + i * stride;
        int length = i % 97 == 5 ? stride + 3 : stride;
        for (int j = 0; j < length; j++) row[j] = row[j] * 3 + work(i + j);
    }
    printf("%u %u %u\n", rows[0], rows[1], rows[2]);
}

static unsigned sample(int i) {
    for (int j = 0; j < width; j++) scratch[j] = (i * 64 + j) * 2246822519u >> 9;
    return scratch[scratch[0] % width] % 1000;
}

KEEP static void leaves_after_adding(double limit) {
    unsigned total = 0;
    double mass = 0;
    int i;
    for (i = 0; i < count; i++) {
        unsigned value = sample(i);
        total += value, mass += value * 0.5;
        if (mass > limit) break;
    }
    printf("%d %u\n", i, total);
}

KEEP static unsigned leaves_before_adding(double limit) {
    unsigned most = 0;
    double mass = 0;
    for (int i = 0; i < count; i++) {
        unsigned value = sample(i);
        if ((mass += value * 0.5) > limit) return most + 1;
        most = value > most ? value : most;
    }
    return most;
}

int main(void) {
    for (int stride = 0; stride < 3; stride++) overruns_its_row(stride);
    for (double limit = -1; limit < 300000; limit += 70000) {
        leaves_after_adding(limit);
        printf("%u\n", leaves_before_adding(limit));
    }
    unsigned total = 0;
    double mass = 0;
    for (int i = 0; i < count; i++) {
        unsigned value = sample(i);
        total += value;
        if ((mass += value) > 100000) printf("%u\n", total), exit(3);
    }
}
