#ifdef OURS
#include <errno.h>
#include <math.h>
#include <stdio.h>

static int calls;

static int noisy(int x) { return calls++, x; }

static _Bool is_small(int x) {
    for (int i = 0; i < 3; i++)
        if (x == i) return 1;
    return 0;
}

static int conditions(int a, int b, int c) {
    int r = 0;
    if (noisy(a) && (noisy(b) || !noisy(c))) r |= 1;
    if (!(noisy(a) || noisy(b)) || (c ? noisy(a) : !noisy(b))) r |= 2;
    if ((a > 0) & (b > 1 || noisy(c))) r |= 4;
    if ((a > 0) | (b > 1 && noisy(c))) r |= 8;
    if ((a > 0) ^ (b > 1 && noisy(c))) r |= 16;
    if (!is_small(a + b) && is_small(c)) r |= 32;
    return r;
}

static int dense(signed char x) {
    switch (x) {
    case -128: case -2: return 1;
    case 0: x++;
    case 1: return x;
    case 2 ... 5: return 3;
    case 7: return 4;
    case 8: return 5;
    case 10: return 6;
    case 11: return 7;
    default: return 8;
    }
}

static int sparse(long x) {
    switch (x) {
    case 1: return 1;
    case 2: return 2;
    case 3: return 3;
    case 4: return 4;
    case 6: return 5;
    case 1L << 32: return 6;
    case -1: return 7;
    case 1000 ... 100000: return 8;
    }
    return 0;
}

static int table(long x) {
    switch (x) {
    case 1: return 5;
    case 2: return 7;
    case 3: return 1;
    case 4: return 9;
    case 6: return 2;
    }
    return 0;
}

static int loops(const int *p, int n) {
    int a = 0, b = 1, v, i = 0;
    while ((v = p[i] * 2) != 0 && i < n) {
        int t = a;
        a = b, b = t + v, i++;
        if (v == 6) continue;
        if (b > 40) break;
    }
    if (n & 1) goto inside;
    do {
        a += 3;
    inside:
        b ^= a;
    } while (--n > 0);
    return a * 1000 + b + v;
}

static long widths(const signed char *bytes, const unsigned short *words, const int *ints) {
    signed char byte = *bytes;
    unsigned short word = *words;
    int whole = *ints;
    return byte * 3L + (unsigned char)byte + word * 5 + (short)word + whole * 7L + (unsigned)whole + (char)whole;
}

static void choices(double a, double b, float c) {
    printf("%g %g %g ", a < b ? a : b, a > b ? a : b, a <= b ? a : b);
    printf("%g %g %g ", a != b ? 1.5 : b, !(a < b) ? c : 2.f, c < 1 ? a : b);
    errno = 0;
    double root = fabs(sqrt(a));
    printf("%g %d\n", root, errno == EDOM);
}

int main(void) {
    for (int i = 0; i < 27; i++) printf("%d ", conditions(i % 3, i / 3 % 3, i / 9));
    printf("%d\n", calls);
    for (int i = -128; i < 128; i++) printf("%d", dense(i));
    long keys[] = {0, 1, 2, 5, 6, 7, -1, 999, 1000, 100000, 100001, 1L << 32, (1L << 32) + 2};
    for (int i = 0; i < 13; i++) printf(" %d/%d", sparse(keys[i]), table(keys[i]));
    int list[] = {1, 3, 2, 9, 8, 7, 0};
    for (int n = 0; n < 7; n++) printf(" %d/%d", loops(list, n), loops(list + n, 7));
    printf(" %ld\n", widths(&(signed char){-3}, &(unsigned short){65000}, &(int){-70000}));
    double reals[] = {-1, -0.0, 0, 2, NAN};
    for (int i = 0; i < 25; i++) choices(reals[i % 5], reals[i / 5], reals[i % 4]);
}
#endif
