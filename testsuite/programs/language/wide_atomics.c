/* Atomic objects of 16 bytes, for which libatomic does the work. */
#include <stdatomic.h>

#include "check.h"

struct link { void *next; long version; };

static _Atomic struct link head;
static _Atomic unsigned __int128 total;
static _Atomic long double real;
static _Atomic double _Complex z;

int main(void) {
    struct link old = atomic_load(&head), new = {&old, 1}, wrong = {0, 9};
    CHECK(!atomic_compare_exchange_strong(&head, &wrong, new) && wrong.version == 0);
    CHECK(atomic_compare_exchange_strong(&head, &old, new));
    old = head;
    CHECK(old.next == &old && old.version == 1);
    head = (struct link){0, 2};
    CHECK(atomic_exchange(&head, new).version == 2);

    total = ~0ul;
    for (int i = 0; i < 100; i++)
        total += i;
    CHECK(atomic_fetch_sub(&total, 4949) >> 64 == 1 && total++ == (unsigned __int128)1 << 64);
    CHECK(__atomic_xor_fetch(&total, 3, __ATOMIC_RELAXED) == ((unsigned __int128)1 << 64 | 2));

    real = 1.5L;
    real *= 3;
    z = __builtin_complex(1.0, 2.0);
    z += real;
    CHECK(real == 4.5L && z == __builtin_complex(5.5, 2.0));

    int small = 1;
    CHECK(__sync_fetch_and_add_4(&small, 2) == 1 && __atomic_load_4(&small, __ATOMIC_ACQUIRE) == 3);
    return finish();
}
