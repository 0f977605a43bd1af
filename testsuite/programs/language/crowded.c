/* So many variables and cases that they stay in memory, and a chain of calls that takes rounds to inline. */
#include "check.h"

#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define FIFTY(F, n) TEN(F, n##0) TEN(F, n##1) TEN(F, n##2) TEN(F, n##3) TEN(F, n##4)
#define ALL(F) FIFTY(F, 1) FIFTY(F, 2) FIFTY(F, 3)
#define DECLARE(n) unsigned x##n = n;
#define CASE(n) case n: x##n += state; state = state * 5 + x##n; if (n % 3) break;
#define SUM(n) sum = sum * 3 + x##n;

static unsigned machine(unsigned state) {
    unsigned sum = 0;
    ALL(DECLARE)
    for (unsigned step = 0; step < 2000; step++)
        switch ((state + step) % 400) { ALL(CASE) }
    ALL(SUM)
    return sum;
}

#define LINK(f, g) static unsigned f(unsigned x) { if (x & 1) x += x >> 3 ^ x << 2; return g(x * 7 + 1) % 1009 ^ x; }
#define FIVE(f, g) LINK(f##a, g) LINK(f##b, f##a) LINK(f##c, f##b) LINK(f##d, f##c) LINK(f, f##d)
FIVE(first, machine) FIVE(second, first) FIVE(third, second) FIVE(fourth, third)

int main(int count, char **arguments) {
    unsigned result = fourth(count);
    printf("%u\n", result);
    CHECK(result == fourth(1));
    return finish();
}
