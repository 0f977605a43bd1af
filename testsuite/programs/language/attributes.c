/* Attributes in double brackets, and the pragmas that change meaning. */
#include "check.h"

struct [[gnu::packed]] tight { char c; int i; };
struct loose { char c; [[gnu::aligned(32), maybe_unused]] int i; };
struct [[other::packed, deprecated("no")]] plain { char c; int i; };

static int started;
[[gnu::constructor]] static void start(void) { started = 1; }
static void count(int *x) { started += *x; }

[[nodiscard]] static int fall(int x, [[maybe_unused]] int y) {
    switch (x) {
    case 1:
        x++;
        [[fallthrough]];
    case 2:
        x++;
    }
    return x;
}

#pragma pack(push, outer, 1)
#pragma pack(push, 0x2)
struct two { char c; int i; };
#pragma pack(3)
struct still_two { char c; int i; };
#pragma pack(pop, outer)
struct natural { char c; int i; };
#pragma pack(push, 2, late)
struct late { char c; int i; };
#pragma pack(pop)

#pragma weak second_name = first_name
int first_name(void) { return 7; }
int second_name(void);

/* Nothing calls these, so they do no harm. */
static inline int jumps(void) { __asm__ goto("jmp %l0" :::: out); return 0; out: return 1; }
static inline double quadruple(void) { __asm__ __inline__("nop"); return 1.5Q; }
struct foreign { int (*call)(int) __attribute__((ms_abi)); int after; };

int main(void) {
    CHECK(sizeof(struct tight) == 5 && sizeof(struct loose) == 64 && started == 1);
    { [[gnu::cleanup(count)]] int x = 4; }
    CHECK(started == 5 && fall(1, 0) == 3);
    CHECK(sizeof(struct two) == 6 && sizeof(struct still_two) == 6);
    CHECK(sizeof(struct natural) == 8 && sizeof(struct late) == 6);
    CHECK(second_name() == 7 && sizeof(struct foreign) == 16);
    CHECK(_Alignof(int __attribute__((aligned(16)))) == 16);
    return finish();
}
