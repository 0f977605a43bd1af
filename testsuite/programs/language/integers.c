/* Integer constants, promotions and conversions, up to __int128. */
#include "check.h"

enum small { LOW, HIGH };
enum negative { BELOW = -1 };
enum wide { HUGE = 1L << 40 };
enum __attribute__((packed)) tiny { ONE = 1 };
typedef int half __attribute__((mode(HI)));

static signed char narrow(int value) { return value; }

int main(void) {
    CHECK(HAS_TYPE(2147483648, long) && HAS_TYPE(0x80000000, unsigned) && HAS_TYPE(1ull, unsigned long long));
    CHECK(HAS_TYPE(1L + 1u, long) && HAS_TYPE(1LL + 1ul, unsigned long long) && HAS_TYPE((char)1 << 1L, int));
    CHECK(0b101 == 5 && 017 == 15 && '\377' == -1 && 'ab' == 0x6162 && '\e' == 27);
    CHECK((enum small)-1 > 0 && (enum negative)-1 < 0 && sizeof(enum wide) == 8 && sizeof(enum tiny) == 1);
    CHECK(sizeof(half) == 2);

    int minus = -7;
    unsigned one = 1;
    unsigned char byte = 250;
    CHECK(minus / 2 == -3 && minus % 2 == -1 && minus >> 1 == -4 && minus > one && (long)minus < one);
    CHECK((byte += 10) == 4 && ~byte == -5 && narrow(200) == -56);
    _Bool flag = 256;
    CHECK(flag == 1 && flag++ == 1 && flag == 1 && --flag == 0 && --flag == 1);
    CHECK((minus *= 1.5) == -10);

    unsigned __int128 product = (unsigned __int128)~0ul * ~0ul;
    __int128_t negative = -(__int128)(product >> 2);
    CHECK(product >> 64 == ~0ul - 1 && product / ~0ul == ~0ul && negative < 0 && negative >> 127 == -1);
    CHECK(_Alignof(__uint128_t) == 16 && (double)product == 0x1p128);
    return finish();
}
