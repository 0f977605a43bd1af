/* Each half defines every function, and calls those of the other. */
#include <complex.h>
#include <stdio.h>

#ifdef OURS
#define HERE(name) ours_##name
#define THERE(name) host_##name
#else
#define HERE(name) host_##name
#define THERE(name) ours_##name
#endif

typedef struct { char c[3]; } Odd;
typedef struct { char c[15]; } Longer;
typedef struct { float x, y, z; } Floats;
typedef struct { double d; int i; } Mixed;
typedef struct { float f; int i; double d; } Merged;
typedef struct { long a, b; } Pair;
typedef struct { long double x; } Extended;
typedef struct __attribute__((packed)) { char c; int i; } Packed;
typedef struct { char c[203]; } Large;
typedef union { long double x; long l[2]; } Overlaid;
typedef long double LongDouble;
typedef __int128 Wide;
typedef float complex ComplexFloat;
typedef double complex ComplexDouble;
typedef long double complex ComplexLong;

/* The value first, then where registers are nearly full, then on the stack at an odd word. */
#define PARAMS(T) \
    int pick, T a, long i1, long i2, double d1, double d2, double d3, double d4, double d5, T b, long i3, \
        long i4, long i5, long i6, T c, float last
#define CASE(T, make, read) \
    T THERE(T)(PARAMS(T)); \
    T HERE(T)(PARAMS(T)) { \
        printf(#T " %ld %g\n", i1 + 2 * i2 + 3 * i3 + 4 * i4 + 5 * i5 + 6 * i6, d1 + 2 * d2 + d3 * d4 - d5 + last); \
        return pick == 0 ? a : pick == 1 ? b : c; \
    } \
    static void call_##T(void) { \
        T values[3]; \
        for (int n = 1; n <= 3; n++) values[n - 1] = make; \
        for (int pick = 0; pick < 3; pick++) { \
            T v = THERE(T)(pick, values[0], 1, 2, .5, 1.5, 2.5, 3.5, 4.5, values[1], 3, 4, 5, 6, values[2], 9); \
            printf("%.20Lg\n", (long double)(read)); \
        } \
    }

CASE(Odd, ((Odd){{n, 2, -n}}), v.c[0] * 100 + v.c[2])
CASE(Longer, ((Longer){{n, [8] = 3, [14] = -n}}), v.c[0] * 100 + v.c[8] * 10 + v.c[14])
CASE(Floats, ((Floats){n, .5, -n}), v.x * 100 + v.y + v.z)
CASE(Mixed, ((Mixed){n + .5, -n}), v.d * 100 + v.i)
CASE(Merged, ((Merged){n, 7, -n}), v.f * 100 + v.i * 10 + v.d)
CASE(Pair, ((Pair){n, -n}), v.a * 100 + v.b)
CASE(Extended, ((Extended){n / 7.0L}), v.x)
CASE(Packed, ((Packed){n, -n}), v.c * 100 + v.i)
CASE(Large, ((Large){{n, [202] = -n}}), v.c[0] * 100 + v.c[202])
CASE(Overlaid, ((Overlaid){n / 7.0L}), v.x)
CASE(LongDouble, n / 7.0L, v)
CASE(Wide, ((Wide)n << 70) + 1000 * n, (v >> 70) + (long)v)
CASE(ComplexFloat, n + 2 * I, crealf(v) * 100 + cimagf(v))
CASE(ComplexDouble, n + 2 * I, creal(v) * 100 + cimag(v))
CASE(ComplexLong, n / 7.0L + 2 * I, creall(v) * 100 + cimagl(v))

void HERE(calls)(void) {
    call_Odd(), call_Longer(), call_Floats(), call_Mixed(), call_Merged(), call_Pair(), call_Extended();
    call_Packed(), call_Large(), call_Overlaid(), call_LongDouble(), call_Wide();
    call_ComplexFloat(), call_ComplexDouble(), call_ComplexLong();
}

#ifndef OURS
void ours_calls(void);

int main(void) {
    ours_calls();
    host_calls();
}
#endif
