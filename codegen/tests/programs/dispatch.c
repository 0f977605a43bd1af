/* Jump tables: keys at and beyond their ends, and an interpreter with more values than registers. */
#include <stdio.h>

long narrow(int key), wide(long key), interpret(const unsigned char *code, long seed);

#ifdef OURS
#define CASES(key) \
    switch (key) { \
    case 3: return 30; \
    case 4: return key * 7; \
    case 5: return -5; \
    case 7: return key << 4; \
    case 8: return 81; \
    case 9: return key - 99; \
    default: return key / 2; \
    }
long narrow(int key) { CASES(key) }
long wide(long key) { CASES(key) }

#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14) f(15)
#define DECLARE(n) unsigned long r##n = seed * (n + 3);
#define LABEL(n) &&op##n,
#define FOLD(n) sum = sum * 31 + r##n;
#define OP(n) \
    op##n: r##n += r3 * r##n + (*alias ^= r11 + n); \
    if (r##n & 4) r11 = r##n + cell, r3 ^= narrow(r11 & 15); \
    goto *labels[*code++];

long interpret(const unsigned char *code, long seed) {
    static void *const labels[] = {EACH(LABEL) &&done};
    unsigned long sum = 0, cell = 1, *volatile alias = &cell;
    EACH(DECLARE)
    goto *labels[*code++];
    EACH(OP)
done:
    EACH(FOLD)
    return sum + cell;
}
#else
int main(void) {
    for (long key = -2; key < 13; key++)
        printf("%ld %ld %ld %ld\n", narrow(key), narrow(key + 0x7fffff00), wide(key), wide(key + (1L << 32)));
    unsigned char code[500] = {[499] = 16};
    for (unsigned i = 0, state = 1; i < 499; i++) code[i] = (state = state * 1103515245 + 12345) >> 28;
    for (int start = 0; start < 500; start += 83) printf("%ld\n", interpret(code + start, start + 1));
}
#endif
