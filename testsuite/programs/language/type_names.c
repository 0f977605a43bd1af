/* Declarators without a name, nested `typeof`, and the types that builtins and bit-fields go by. */
#include "check.h"

typedef int Number;
typedef long __attribute__((aligned(32))) Wide;
typedef int __attribute__((aligned(1))) Loose;
#define ARRAY(type, length) __typeof__(__typeof__(type)[length])

static int apply(int (*)(), int);
static int apply(int (*function)(int), int x) { return function(x); }
static int apply_to_one(int(Number));
static int apply_to_one(int (*function)(Number)) { return function(1); }
static int next(int x) { return x + 1; }

static void overflow(void) {
    enum { PAST = __builtin_add_overflow_p(2147483647, 1, 0), WITHIN = __builtin_mul_overflow_p(-64, 2, (char)0) };
    struct { int two : 2; unsigned long forty : 40; } fields[2] = {{0}};
    volatile int one = 1;
    int index = 0;
    CHECK(PAST && !WITHIN);
    CHECK(__builtin_add_overflow_p(one, 1, fields->two) && !__builtin_add_overflow_p(one, 1, +fields->two));
    CHECK(!__builtin_sub_overflow_p(-1, one, fields->two) && __builtin_sub_overflow_p(-2, one, fields->two));
    CHECK(__builtin_mul_overflow_p(1L << 40, one, fields->forty) && __builtin_sub_overflow_p(0, one, 0ul));
    CHECK(!__builtin_mul_overflow_p(-1ul, one, 0ul) && __builtin_mul_overflow_p(-1ul, -1ul, 0l));
    CHECK(!__builtin_add_overflow_p(one, 0, fields[index++].two) && index == 1);
}

int main(void) {
    void (*erased)(void) = (void (*)(void))next;
    CHECK(((int (*)())erased)(2) == 3 && apply(next, 4) == 5 && apply_to_one(next) == 2);
    CHECK(__builtin_types_compatible_p(int (*)(), int (*)(int)));

    short small = -2;
    ARRAY(int *, 3) pointers;
    typeof(typeof(small)) copy = small;
    CHECK(sizeof pointers == 24 && HAS_TYPE(copy, short));
    CHECK(__atomic_load_2(&small, __ATOMIC_SEQ_CST) == 65534 && __sync_add_and_fetch_2(&small, 1) == 65535);

    CHECK(sizeof(struct { char first; Wide odd : 3; }) == 64);
    CHECK(sizeof(struct { char first; Wide whole : 8; }) == 32);
    CHECK(sizeof(struct { Loose whole : 32; char last; }) == 8);
    CHECK(sizeof(struct { char first; Loose whole : 32; }) == 5);
    CHECK(sizeof(struct { char first; int __attribute__((aligned(16))) : (0); char last; }) == 17);
    overflow();
    return finish();
}
