/* A bound that is the last value of its type, as "no limit" often is, must not wrap the trip count. */
#include <limits.h>
#include <stdio.h>

#define KERNEL static __attribute__((noinline))

static volatile long least = LONG_MIN, most = LONG_MAX;
static int visits[100];
static char text[] = "find the first full stop. Go no further";

KERNEL long test_comes_last(long limit) {
    long i = 0;
    do {
        visits[i]++;
        if (text[i] == '.')
            return i;
    } while (++i < limit);
    return -1;
}

KERNEL long until_equal(long first, long last) {
    long sum = 0;
    for (long i = first;; i++) {
        visits[sum % 100]++;
        sum += i & 1023;
        if (i == last)
            return sum;
    }
}

KERNEL int whole_type(long first, long last) {
    int count = 0;
    for (long i = first; i <= last; i++) {
        if (text[count] == '.')
            break;
        visits[count++] = i & 7;
    }
    return count;
}

int main(void) {
    printf("%ld\n", test_comes_last(most));
    printf("%ld\n", until_equal(most - 90, most));
    printf("%d\n", whole_type(least, most));
    printf("%d\n", visits[7]);
}
