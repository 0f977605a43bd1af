/* Floating constants, conversions, long double, and the macros of <math.h> and <tgmath.h>. */
#include <float.h>
#include <tgmath.h>
#include "check.h"

static long double third = 1.0L / 3;
static double infinity = 1 / 0.0, missing = NAN;

int main(void) {
    float tenth = 0.1f;
    unsigned long most = -1;
    CHECK(tenth != 0.1 && 0x1.8p1 == 3 && .5e1 == 5. && 0x.8p0f == 0.5 && 16777217 == 16777216.f);
    CHECK((double)most == 0x1p64 && (unsigned long)(most * 0.75) == 3ul << 62 && (unsigned)(tenth * 4e10) > 1u << 31);
    CHECK(third != 1.0 / 3 && third * 3 == 1 && 1 + LDBL_EPSILON > 1 && (long)(third * -10) == -3);
    CHECK(isinf(-infinity) == -1 && isnan(missing) && !isfinite(missing) && isnormal(third) && missing);
    CHECK(fpclassify(DBL_MIN / 2) == FP_SUBNORMAL && fpclassify(-0.f) == FP_ZERO && !(missing >= 0));
    CHECK(!isless(missing, 1) && islessgreater(tenth, 1) && isunordered(1, missing));
    CHECK(HAS_TYPE(sqrt(tenth), float) && HAS_TYPE(pow(tenth, 2), double) && HAS_TYPE(fabs(third), long double));
    CHECK(HAS_TYPE(exp(I), float complex) && fabs(3 + 4 * I) == 5 && ldexp(tenth, 1) == 0.2f);
    printf("%d %d %d %La\n", signbit(-tenth), signbit(-infinity), signbit(-third), third);
    return finish();
}
