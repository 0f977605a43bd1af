/* What an optimizing C compiler gets wrong, or warns of, once constants have been propagated. */
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int GOMP_parallel, omp_get_thread_num;
static long squares[5000];

__attribute__((noinline)) static double below_zero(double x) {
    double zero = 0;
    return zero - fabs(x);
}

int main(int argc, char **argv) {
    volatile double nothing = 0;
    printf("%f\n", below_zero(nothing));

    errno = 0;
    void *block = malloc(SIZE_MAX / 2 + argc);
    printf("%d %d\n", errno, !block);
    block = calloc(SIZE_MAX / 2 * argc, 4);
    printf("%d\n", !block);

    int divisor = 0;
    if (argc > 9) printf("%d\n", argc / divisor);

    long sum = 0;
    for (int i = 0; i < 5000; i++) sum += squares[i] = (long)i * i * argc;
    int *volatile counters[] = {&GOMP_parallel, &omp_get_thread_num};
    printf("%ld %d\n", sum, ++*counters[0] + ++*counters[1]);
}
