/* Loops over the bits of a mask, short loops of unknown length, and rounding to the nearest integer. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>

static unsigned long hash;

__attribute__((noinline)) static void note(long value) { hash = hash * 1000003 + (unsigned long)value; }

static void visit(uint64_t mask, int count) {
    for (int i = 0; i < count; i++)
        if (mask >> i & 1) note(i);
    for (int i = 3; i < count / 2; i++)
        if (!((uint32_t)mask & 1u << i)) note(-i);
    for (int i = 0; i < count; i++)
        if (mask >> i & 1) {
            if (i > 40) break;
            note(i * i);
        }
    for (int i = 0; i < (count & 7); i++) hash ^= hash << (i + 1);
}

int main(void) {
    static const uint64_t masks[] = {0, 1, ~0ull, 1ull << 63, 1ull << 31, 0x9e3779b97f4a7c15, 0xffffffff00000000};
    for (int m = 0; m < 7; m++)
        for (int count = -1; count <= 64; count++) visit(masks[m], count);
    printf("%lx\n", hash);

    static volatile double numbers[] = {0, 0.3, 0.49999999999999994, 0.49999997, 0.5, 1.5, 2.5, 4194304.5, 8388609,
                                        2251799813685248.5, 4503599627370497, 1e18};
    for (int i = 0; i < 24; i++) {
        double x = i % 2 ? -numbers[i / 2] : numbers[i / 2];
        printf("%a %a %ld %lld\n", round(x), roundf((float)x), lround(x), llroundf((float)x));
    }
    numbers[0] = INFINITY;
    printf("%a %d\n", round(-numbers[0]), isnan(roundf(numbers[0] - numbers[0])) != 0);
}
