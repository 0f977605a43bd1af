/* What gcc computes while it compiles: library calls on constants, and parts of const objects. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

#define UNARY(name, x) name(x), name##f(x), name##l(x)
#define BINARY(name, x, y) name(x, y), name##f(x, y), name##l(x, y)
#define ANYWHERE(x) \
    UNARY(cbrt, x), UNARY(exp, x), UNARY(exp2, x), UNARY(sin, x), UNARY(cos, x), UNARY(tan, x), UNARY(atan, x), \
    UNARY(sinh, x), UNARY(cosh, x), UNARY(tanh, x), UNARY(asinh, x), UNARY(fabs, x), UNARY(floor, x), \
    UNARY(ceil, x), UNARY(trunc, x), UNARY(round, x), BINARY(hypot, x, 4), BINARY(pow, -1.5, (int)x), \
    BINARY(fmod, x, 0.3), BINARY(fmin, x, 0.7), BINARY(fmax, x, 0.7), BINARY(copysign, 2, x)
#define POSITIVE(x) \
    UNARY(sqrt, x), UNARY(log, x), UNARY(log2, x), UNARY(log10, x), UNARY(acosh, 1 + x), BINARY(pow, x, 0.37), \
    BINARY(atan2, x, -2), BINARY(atan2, -x, -2), BINARY(atan2, -x, 3)

static const long double results[] = {
    ANYWHERE(0.0), ANYWHERE(-0.0), ANYWHERE(1.0), ANYWHERE(-2.5), ANYWHERE(3.0), ANYWHERE(1e-9), ANYWHERE(27.0),
    ANYWHERE(M_PI), POSITIVE(1.0), POSITIVE(2.0), POSITIVE(0.1), POSITIVE(1000.0), POSITIVE(1e30),
    UNARY(asin, 1.0), UNARY(asin, -0.3), UNARY(acos, -1.0), UNARY(acos, 1.0), UNARY(acos, 0.0), UNARY(atanh, 0.5),
    UNARY(sin, 1e22), BINARY(pow, 10, 23), BINARY(pow, 2, -10), BINARY(pow, 81, 0.25), pow(10, 308),
};

static const struct { char tag; double weights[2]; } table = {'t', {0.5, 1.5}};
static const short steps[4] = {-1, 2};
static int parts[] = {"abc"[1], table.tag, table.weights[1] * 2, steps[0], steps[1]};
static int calls[] = {strlen("four"), abs(-5), labs(6), isnan(NAN), isinf(1.0), !!signbit(-1.0), isless(1.0, 2.0)};

int main(void) {
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        printf("%zu: %La\n", i, results[i]);
    CHECK(!memcmp(parts, (int[]){'b', 't', 3, -1, 2}, sizeof parts));
    CHECK(!memcmp(calls, (int[]){4, 5, 6, 1, 0, 1, 1}, sizeof calls));
    /* At run time, the C library gives 3.0000000000000004. */
    CHECK(cbrt(27.0) == 3);
    CHECK(isnan(sqrt(-1.0)) && isinf(log(0.0)) && isinf(exp(1e3)) && exp(-1e3) == 0);
    CHECK(__builtin_powi(2.0, checks) == 16);
    CHECK(__builtin_classify_type(1.0) == 8 && __builtin_classify_type(parts) == 5);
    return finish();
}
