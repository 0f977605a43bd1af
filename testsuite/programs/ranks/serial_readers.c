/* Each way in which serial code can come by memory that a loop has just left on other ranks. */
#include <stdarg.h>
#include <string.h>

#include "show.h"

struct block {
    int cells[N];
};

static int keys[N], order[N];
static char text[N];

static APART int through_varargs(int count, ...) {
    va_list list;
    va_start(list, count);
    int sum = 0;
    EACH(k, count) {
        int *cells = va_arg(list, int *);
        EACH(i, N) cells[i] += i * k;
        sum += cells[N - 1];
    }
    va_end(list);
    return sum;
}

static APART struct block by_value(struct block block) {
    EACH(i, N) block.cells[i] += i;
    return block;
}

static int by_key(const void *a, const void *b) { return keys[*(const int *)a] - keys[*(const int *)b]; }

static void at_the_end(void) { SHOW(keys); }

int main(void) {
    atexit(at_the_end);
    int a[N] = { 0 }, b[N] = { 1 }, *heap = calloc(N, sizeof *heap);
    printf("%d\n", through_varargs(3, a, b, heap));

    struct block block;
    EACH(i, N) block.cells[i] = i * 5;
    printf("%d\n", by_value(block).cells[N - 1]);

    EACH(i, N) keys[i] = i * 7 % N, order[i] = i;
    qsort(order, N, sizeof *order, by_key);
    SHOW(order);

    EACH(i, N - 1) text[i] = 'a' + i % 26;
    printf("%zu %s\n", strlen(text), text + N - 9);

    int *grown = malloc(N * sizeof *grown);
    EACH(i, N) grown[i] = i * 9;
    grown = realloc(grown, 64 * N * sizeof *grown);
    EACH(i, N) grown[N + i] = grown[i] + 1;
    printf("%d\n", grown[2 * N - 1]);
    free(grown);

    EACH(round, 3) {
        int *again = calloc(N, sizeof *again);
        EACH(i, N) again[i] += i + round;
        printf("%d\n", again[N - one]);
        free(again);
    }
    EACH(i, N) keys[i] = i * i;
    exit(3);
}
