/* goto and switch in all their irregular uses. */
#include "check.h"

static int unrolled_sum(const int *from, int count) {
    int sum = 0, rounds = (count + 2) / 3;
    switch (count % 3) {
    case 0: do { sum += *from++;
    case 2:      sum += *from++;
    case 1:      sum += *from++;
            } while (--rounds > 0);
    }
    return sum;
}

static int classify(long value) {
    int result = 0;
    switch (value) {
        int hidden;
    case -5 ... 5: hidden = 1; result += hidden;
    default: result += 10; break;
    case 1L << 40: return 2;
    case 7: if (result == 0) goto shared; break;
    case 8: result = 100; shared: result += 3;
    }
    return result;
}

static int across_arms(int value) {
    if (value > 0) {
        value *= 2;
        goto other;
    } else {
        value = -value;
    other:
        value++;
    }
    return value;
}

static int into_loop(void) {
    int i = 3, sum = 0;
    goto middle;
    for (i = 0; i < 8; i++) {
        sum += 100;
    middle:
        if (i == 4) continue;
        if (i == 6) break;
        for (int j = 0; j < i; j++) sum++;
    }
    return sum;
}

static int interpret(const char *code) {
    static void *const table[] = {&&stop, &&add, &&twice};
    int total = 0;
    goto *table[(int)*code++];
add:
    total++;
    goto *table[(int)*code++];
twice:
    total *= 2;
    goto *(*code ? table[(int)*code++] : &&stop);
stop:
    return total;
}

static int search(int wanted) {
    int tries = 0;
again:
    int limit = ++tries;
    for (int i = 0; i < limit; i++)
        for (int j = 0; j < limit; j++) {
            if (j > i) goto next;
            if (i * j == wanted) goto found;
        next:
        }
    goto again;
found:
    return tries;
}

int main(void) {
    int numbers[] = {1, 2, 3, 4, 5, 6, 7};
    CHECK(unrolled_sum(numbers, 7) == 28 && unrolled_sum(numbers, 5) == 15 && unrolled_sum(numbers, 3) == 6);
    CHECK(classify(-5) == 11 && classify(5) == 11 && classify(6) == 10 && classify(1L << 40) == 2);
    CHECK(classify(7) == 3 && classify(8) == 103);
    CHECK(across_arms(4) == 9 && across_arms(-4) == 5);
    CHECK(into_loop() == 308 && interpret("\1\1\2\1\2") == 10 && search(12) == 5);
    int count = 0;
    do {
        if (++count == 1) continue;
        count = 9;
    } while (0);
    CHECK(count == 1);
    return finish();
}
