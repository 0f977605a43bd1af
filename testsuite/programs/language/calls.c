/* Records by value, variable arguments, function pointers and the order of evaluation. */
#include <stdarg.h>
#include "check.h"

struct pair { float x; int y; };
struct big { long values[5]; };

static struct pair swapped(struct pair p) { return (struct pair){p.y, p.x}; }
static struct big bumped(struct big b) { b.values[4]++; return b; }
static struct pair (*choose(void))(struct pair) { return swapped; }

static double sum(int count, ...) {
    va_list list, copy;
    va_start(list, count);
    va_copy(copy, list);
    double total = va_arg(copy, int);
    while (count--) {
        total += va_arg(list, int);
        total += va_arg(list, double);
        total += va_arg(list, struct pair).y;
        total += va_arg(list, struct big).values[4];
    }
    va_end(copy);
    va_end(list);
    return total;
}

static int ticks;
static int tick(void) { return ++ticks; }
static int digits(int a, int b, int c) { return 100 * a + 10 * b + c; }

int main(void) {
    struct pair p = {1, 2};
    struct big b = {{[4] = 7}};
    p = (**choose())(p);
    CHECK(p.x == 2 && p.y == 1 && bumped(bumped(b)).values[4] == 9 && b.values[4] == 7);
    CHECK((ticks ? p : swapped(p)).y == 2);
    volatile struct pair shared = p;
    CHECK(swapped(shared).y == 2);
    CHECK(sum(2, (char)1, 0.5f, p, b, 2, 0.25, p, b) == 20.75);

    int slots[8] = {0};
    CHECK(digits(tick(), tick(), tick()) == 321);
    slots[ticks] = tick();
    slots[ticks] = tick() + 1;
    CHECK(slots[3] == 4 && slots[5] == 6);
    ticks += tick();
    CHECK(ticks == 12);
    CHECK(ticks + tick() == 26);
    CHECK(ticks - tick() == -1);
    return finish();
}
