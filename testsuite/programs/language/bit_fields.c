/* The layout and arithmetic of bit-fields, with packing. */
#include <stddef.h>
#include "check.h"

struct mixed { char tag; int low : 3; unsigned mid : 17; int : 0; _Bool flag : 1; unsigned long wide : 40; };
struct __attribute__((packed)) tight { unsigned a : 7; unsigned long b : 64; short c; };
#pragma pack(push, 2)
struct limited { char a; long b; int c : 30; int d : 30; };
#pragma pack(pop)
struct restored { char a; long b; _Alignas(32) char c; };

static struct mixed global = {'g', -3, 70000, 1, 1ul << 39};

int main(void) {
    CHECK(sizeof(struct mixed) == 16 && sizeof(struct tight) == 11 && sizeof(struct limited) == 18);
    CHECK(offsetof(struct limited, b) == 2 && offsetof(struct restored, b) == 8 && _Alignof(struct restored) == 32);
    CHECK(global.tag == 'g' && global.low == -3 && global.mid == 70000 && global.flag);

    struct mixed local = global;
    CHECK((local.low = 5) == -3 && local.low-- == -3 && --local.low == 3 && local.mid == 70000);
    CHECK(local.mid - 70001 < 0 && (local.mid += 70000) == 8928 && (local.flag = 2) == 1);
    CHECK(local.wide + local.wide == 0 && local.wide + (1ul << 39) == 1ul << 40 && local.wide << 1 == 0);

    struct tight tight = {127, 0x8123456789abcdef, -2};
    tight.b++;
    CHECK(tight.a == 127 && tight.b == 0x8123456789abcdf0 && tight.c == -2);
    return finish();
}
