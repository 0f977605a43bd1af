/* K&R definitions, implicit int and implicit declarations. */
#include "check.h"

static counter = 2, *pointer = &counter;
double scale();

twice(x) { return 2 * x; }
(*indirect)() = twice;
(negate)(x) { return -x; }
add(x, y) const x; int y; { return x + y; }

double scale(factor, small, values)
    float factor;
    char small, values[];
{
    register i = 1;
    return factor * small + values[i];
}

main() {
    CHECK(twice(*pointer) == 4 && scale(1.5f, 258, "\1\2") == 5);
    CHECK(later(3) == 4 && strlen("four") == 4 && sqrt(counter * 8) == 4);
    static (*local)() = negate;
    CHECK(add(indirect(2), local(1)) == 3 && sizeof(struct { volatile flag : 2; }) == 4);
    return finish();
}

later(n) { return n + 1; };
