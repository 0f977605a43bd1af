/* Slices of no bytes, pointers between two buffers, and exits from the ordered part of a speculative loop. */
#include <stdint.h>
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

KEEP static void leaves_an_inner_loop(double limit) {
    long total = 0;
    double mass = 0;
    for (int i = 0; i < count; i++) {
        unsigned bits = work(i);
        for (int j = 0; j < width; j++) {
            total += bits >> (j & 15) & 7;
            if ((mass += j * 0.1) > limit) goto out;
        }
    }
out:
    printf("%ld %f\n", total, mass);
}

/* The iteration after the last would never end. */
KEEP static void leaves_before_a_hang(int last) {
    static unsigned long starts[700];
    for (int i = 0; i < count; i++) starts[i] = i < last ? 1000 + i * 7 : 0;
    long steps = 0;
    double spent = 0;
    for (int i = 0; i < count; i++) {
        if ((spent += 1.25) > last * 1.25 + 0.5) break;
        for (unsigned long x = starts[i]; x != 1; steps++) x = x & 1 ? 3 * x + 1 : x / 2;
    }
    printf("%ld\n", steps);
}

static unsigned first[64], second[64];

KEEP static unsigned backwards(const unsigned *end, int length) {
    unsigned hash = 0;
    while (length--) hash = hash * 31 + *--end;
    return hash;
}

KEEP static void starts_from_an_end(void) {
    unsigned long total = 0;
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < 64; j++) first[j] = i + j, second[j] = i * j;
        total += backwards(i % 3 ? first + 64 : second + 64, i % 64);
    }
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < 64; j++) first[j] = i + j, second[j] = i * j;
        unsigned *digit = (i % 3 ? first : second) + 64, hash = 0;
        for (unsigned x = i * 2654435761u; x; x /= 3)
            if (x % 3) *--digit = x;
        for (int j = 0; j < 64; j++) hash = hash * 31 + first[j] + 7 * second[j];
        total += hash;
    }
    printf("%lu\n", total);
}

KEEP static uintptr_t find(const unsigned *from, unsigned wanted) {
    int at = 0;
    while (at < 60 && from[at] != wanted) at++;
    return (uintptr_t)(from + at);
}

KEEP static void sees_an_address(void) {
    unsigned long total = 0;
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < 64; j++) first[j] = (i * j + 5) % 23;
        total += find(first + i % 2, 3) - (uintptr_t)first;
    }
    printf("%lu\n", total);
}

int main(void) {
    sees_an_address();
    starts_from_an_end();
    for (int last = 0; last < 12; last++) leaves_before_a_hang(last * 37);
    for (int stride = 0; stride < 3; stride++) overruns_its_row(stride);
    for (double limit = -1; limit < 300000; limit += 70000) {
        leaves_after_adding(limit);
        leaves_an_inner_loop(limit);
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
