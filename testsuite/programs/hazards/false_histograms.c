/* Updates that look like a histogram's, but whose order shows. */
#include <stdio.h>

#define KERNEL __attribute__((noinline)) static void

enum { COUNT = 600, BINS = 16 };
static unsigned bins[COUNT], keys[COUNT], out[COUNT];
static float weights[BINS];
static volatile int count = COUNT;

KERNEL ranks(int n) { for (int i = 0; i < n; i++) out[i] = bins[keys[i]]++; }
KERNEL saturates(int n) { for (int i = 0; i < n; i++) if (bins[keys[i]] < 50) bins[keys[i]] += i % 7; }
KERNEL mixes(int n) { for (int i = 0; i < n; i++) if (i % 3) bins[keys[i]] += i; else bins[keys[i]] ^= i; }
KERNEL scales(int n) { for (int i = 0; i < n; i++) bins[keys[i]] = bins[keys[i]] * 3 + i; }
KERNEL negates(int n) { for (int i = 0; i < n; i++) bins[keys[i]] = i - bins[keys[i]]; }
KERNEL doubles(int n) { for (int i = 0; i < n; i++) bins[keys[i]] += bins[keys[i]] + 1; }
KERNEL moves(int n) { for (int i = 0; i < n; i++) bins[keys[i]] = bins[i % BINS] + 1; }
KERNEL resets(int n) { for (int i = 0; i < n; i++) bins[keys[i]] = i % 50 ? bins[keys[i]] + 1 : 0; }
KERNEL narrows(int n) { for (int i = 0; i < n; i++) bins[keys[i]] = (unsigned char)(bins[keys[i]] + i); }
KERNEL peeks(int n) { for (int i = 0; i < n; i++) bins[keys[i]]++, out[i] = bins[3]; }
KERNEL rounds(int n) { for (int i = 0; i < n; i++) weights[keys[i]] += 1.0f / (i + 1); }

KERNEL remembers_who(int n) {
    for (int i = 0; i < n; i++)
        if (i * 37u % 101 > bins[keys[i]]) bins[keys[i]] = i * 37u % 101, out[keys[i]] = i;
}

KERNEL stores_another(int n) {
    for (int i = 0; i < n; i++)
        if (i * 37u % 101 > bins[keys[i]]) bins[keys[i]] = i % 90;
}

KERNEL decides_late(int n) {
    for (int i = 0; i < n; i++) {
        unsigned old = bins[keys[i]], high = i * 37u % 1001, low = i * 11u % 503;
        if (high > bins[i % BINS]) bins[i % BINS] = high;
        if (low > old) bins[keys[i]] = low;
    }
}

/* These are histograms only while their arrays are apart. */
KERNEL through(unsigned *to, const unsigned *from, int n) {
    for (int i = 0; i < n; i++) to[from[i] % BINS]++;
}

KERNEL two(unsigned *sums, unsigned *bits, int n) {
    for (int i = 0; i < n; i++) sums[keys[i] % BINS] += i, bits[i % BINS] ^= i;
}

static void show(void) {
    unsigned hash = 0;
    for (int i = 0; i < COUNT; i++) hash = hash * 31 + bins[i] * 7 + out[i], bins[i] = i % 5;
    printf("%08x %a\n", hash, weights[4]);
}

int main(void) {
    void (*const kernels[])(int) = {ranks,  saturates, mixes, scales, negates,       doubles,        moves,
                                    resets, narrows,   peeks, rounds, remembers_who, stores_another, decides_late};
    for (int i = 0; i < COUNT; i++) keys[i] = i * i % 37 % BINS;
    for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) kernels[k](count), show();
    for (int shift = 0; shift <= 2 * BINS; shift += BINS / 2) {
        through(bins + shift, bins, count - 1), show();
        through(bins, bins + shift, count - shift), show();
        two(bins, bins + shift, count), show();
    }
}
