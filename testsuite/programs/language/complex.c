/* Complex arithmetic, with its signed zeros and infinities. */
#include <complex.h>
#include <math.h>
#include "check.h"

static double complex folded = (1 + 2 * I) * (3 - I) / 2;

static float complex rotate(float complex z) { return z * I; }

int main(void) {
    double complex a = 1 + 2 * I, b = CMPLX(3, -1), zero = CMPLX(0, -0.0);
    CHECK(a * b == 5 + 5 * I && a * b / a == b && folded == 2.5 + 2.5 * I && a != conj(a) && ~a == conj(a));
    CHECK(rotate(a) == -2 + I && cabs(b + 5 * I) == 5 && (int)b == 3 && !zero && 5 / a == 1 - 2 * I);
    CHECK(signbit(cimag(zero + 1)) && signbit(cimag(zero * 2)) && !signbit(cimag(1 - zero)));

    double complex infinite = CMPLX(INFINITY, NAN);
    CHECK(isinf(creal(infinite * a)));
    __real__ a = 7;
    __imag__ a += 1;
    a++;
    CHECK(a == 8 + 3 * I && (a *= 2) == 16 + 6 * I);
    long double complex wide = b;
    CHECK(wide * wide == 8 - 6 * I && sizeof wide == 32);
    return finish();
}
