/* The rounding mode travels to other ranks; their floating-point flags, `errno` and partial results come back. */
#include <errno.h>
#include <fenv.h>
#include <math.h>

#include "show.h"

static double d[N], e[N];
static long whole[N];

int main(void) {
    int modes[] = { FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST };
    EACH(k, 4) {
        fesetround(modes[k]);
        feclearexcept(FE_ALL_EXCEPT);
        EACH(i, N) d[i] = 1.0 / (i + 3);
        EACH(i, N) whole[i] = lrint(d[i] * 1e6);
        printf("%x\n", fetestexcept(FE_ALL_EXCEPT));
        SHOW(d), SHOW(whole);
    }
    feclearexcept(FE_ALL_EXCEPT);
    EACH(i, N) e[i] = 1.0 / (i - (N - 2));
    printf("%x\n", fetestexcept(FE_ALL_EXCEPT));

    errno = 0;
    EACH(i, N) e[i] = i == 990 ? exp(1e4 + d[i]) : i == 20 ? acos(2 + d[i]) : 1;
    printf("%d\n", errno);
    errno = 77;
    EACH(i, N) e[i] = sqrt(d[i]);
    printf("%d\n", errno);

    long sum = 0, most = 0;
    int where = -1;
    EACH(i, N) sum += whole[i] * i;
    EACH(i, N) if (whole[i] % 97 > most) most = whole[i] % 97, where = i;
    printf("%ld %ld %d\n", sum, most, where);
}
