#ifdef OURS
#include <fenv.h>
#include <math.h>
#include <stdio.h>

/* The result is unused, and its flags must be raised all the same. */
#define FLAGS(T, expression) \
    do { \
        feclearexcept(FE_ALL_EXCEPT); \
        T unused = expression; \
        printf(" %x", fetestexcept(FE_ALL_EXCEPT)); \
    } while (0)

#define TRY(T, a, b) \
    FLAGS(T, a + b); FLAGS(T, a * b); FLAGS(T, a / b); FLAGS(T, -a); FLAGS(float, a); FLAGS(double, a); \
    FLAGS(int, a < b); FLAGS(int, a >= b); FLAGS(int, a == b); FLAGS(int, a != b); FLAGS(T, a < b ? a : b); \
    FLAGS(int, a); FLAGS(long, a); FLAGS(unsigned, a); FLAGS(unsigned long, a);

static void single(float a, float b) { TRY(float, a, b) FLAGS(float, floorf(a)); FLAGS(float, sqrtf(a)); }
static void twice(double a, double b) { TRY(double, a, b) FLAGS(double, ceil(a)); FLAGS(double, sqrt(a)); }
static void extended(long double a, long double b) { TRY(long double, a, b) }

static void rounded(double a, long n, unsigned long u) {
    printf("%a %a %a %a %La\n", a / 3, (float)a, (double)n, (double)u, a / 3.0L);
}

int main(void) {
    double values[] = {0, 1, -2.5, 3e9, 1e19, 1e300, 1e-310, INFINITY, NAN};
    for (int i = 0; i < 81; i++) {
        double a = values[i / 9], b = values[i % 9];
        single(a, b), twice(a, b), extended(a, b);
        printf("\n");
    }
    int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (int i = 0; i < 4; i++) {
        fesetround(modes[i]);
        rounded(0.1, -(1L << 60) - 1, -3UL);
    }
}
#endif
