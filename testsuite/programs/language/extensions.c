/* GNU expressions, attributes and builtins. */
#include <limits.h>
#include "check.h"

#define MAX(a, b) ({ __auto_type x = (a); typeof(b) y = (b); x > y ? x : y; })
#define FIND(wanted) ({ __label__ done; int i = 0; for (;; i++) if (i * i >= wanted) goto done; done: i; })

static int started, trail;
int original(void) { return 5; }
int second_name(void) __attribute__((alias("original")));
int magnitude(int) __asm__("abs");
extern int absent(void) __attribute__((weak));
union number { int whole; float real; };

__attribute__((constructor)) static void start(void) { started = 1; }
static void record(int *digit) { trail = 10 * trail + *digit; }

static int scopes(void) {
    __attribute__((cleanup(record))) int outer = 1;
    for (int i = 2;; i++) {
        int inner __attribute__((cleanup(record))) = i;
        if (i == 2) continue;
        if (i == 4) break;
    }
    return trail;
}

int main(void) {
    int calls = 0, result;
    CHECK(MAX(++calls, 0.5) == 1 && (calls++ ?: 9) == 1 && calls == 2 && FIND(10) + FIND(20) == 9);
    CHECK(started && second_name() == 5 && magnitude(-3) == 3 && !absent);
    CHECK(scopes() == 234 && trail == 2341 && ((union number)1.0f).whole == 0x3f800000);
    CHECK(__builtin_types_compatible_p(const int, int) && !__builtin_types_compatible_p(int *, long *));
    CHECK(__builtin_choose_expr(__builtin_constant_p(calls), 1, 2) == 2 && __builtin_expect(calls, 0) == 2);
    CHECK(__builtin_clz(calls) == 30 && __builtin_ctzll(calls) == 1 && __builtin_popcountl(-calls) == 63);
    CHECK(__builtin_ffs(calls) == 2 && __builtin_parity(calls) && __builtin_clrsb(-calls) == 30);
    CHECK(__builtin_bswap16(calls) == 0x200 && __builtin_bswap32(0x11223344) == 0x44332211);
    CHECK(__builtin_add_overflow(INT_MAX, calls, &result) && result == INT_MIN + 1);
    unsigned long size;
    CHECK(__builtin_mul_overflow(-1ul, -1ul, &size) && size == 1 && __builtin_sub_overflow(1, calls, &size));
    CHECK(!__builtin_smul_overflow(calls, -3, &result) && result == -6);
    switch (calls) {
    case 2: calls++; __attribute__((fallthrough));
    default: __asm__ volatile("" ::: "memory");
    }
    _Alignas(64) char aligned = 0;
    CHECK(calls == 3 && (long)&aligned % 64 == 0 && __alignof__(aligned) == 64);
    return finish();
}
