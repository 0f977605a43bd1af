/* Every place where older C may leave out `int`, and other liberties that gcc allows. */
#include "check.h"

typedef number;
typedef unsigned long address_t;
struct pair { const first; volatile second };

static old(a, b) register a; char *b; { return a + *b; }
static mixed(const a, register b, const number c) { return a + b + c; }

main() {
    struct pair pair = {1, 2};
    address_t target = (address_t)&&done;
    CHECK(HAS_TYPE((number)0, int) && sizeof(const) == sizeof(int) && sizeof pair == 8);
    CHECK(old(1, "a") == 'b' && mixed(pair.first, pair.second, 3) == 6);
    CHECK((long)&&done != 0 && sizeof(void *) && target);
    goto *(void *)target;
    CHECK(0);
done:
    return finish();
}
