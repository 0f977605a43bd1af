/* Memory that an iteration allocates and keeps, or that a callee allocates for itself. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline)) static

enum { COUNT = 90 };
struct item { int length, *values; char *name; };
static int *rows[COUNT];
static struct item *items[COUNT];
static long results[COUNT];
static volatile int count = COUNT;

KERNEL void *checked(size_t size) {
    void *memory = malloc(size);
    if (!memory) perror("malloc"), exit(1);
    return memory;
}

KERNEL struct item *make_item(int i) {
    struct item *item = checked(sizeof *item);
    int *values = checked((i + 1) * sizeof *values);
    char *name = checked(16);
    for (int j = 0; j <= i; j++) values[j] = i * j % 17;
    snprintf(name, 16, "item %d", i);
    *item = (struct item){i + 1, values, name};
    return item;
}

KERNEL long with_scratch(int i) {
    long *steps = calloc(i + 2, sizeof *steps);
    for (int j = 1; j <= i; j++) steps[j] = steps[j / 2] + j;
    long last = steps[i];
    free(steps);
    return last;
}

KERNEL int *cached(int i) {
    static int *cache;
    if (!cache) cache = calloc(1, sizeof *cache);
    *cache = *cache * 3 % 1009 + i;
    return cache;
}

KERNEL int *odd_only(int i) { return i == COUNT / 2 || i == COUNT - 1 ? NULL : malloc(sizeof(int)); }

KERNEL void triangle(int n) {
    for (int i = 0; i < n; i++) {
        rows[i] = malloc((i + 1) * sizeof(int));
        if (!rows[i]) abort();
        for (int j = 0; j <= i; j++) rows[i][j] = i ^ j;
    }
}

KERNEL void from_the_row_above(int n) {
    for (int i = 1; i < n; i++) {
        int *row = malloc((i + 1) * sizeof *row);
        for (int j = 0; j <= i; j++) row[j] = rows[i - 1][j / 2] + rows[i][j];
        rows[i] = row;
    }
}

KERNEL void build(int n) { for (int i = 0; i < n; i++) items[i] = make_item(i); }
KERNEL void compute(int n) { for (int i = 0; i < n; i++) results[i] = with_scratch(i); }
KERNEL void share_one(int n) { for (int i = 0; i < n; i++) results[i] += *cached(i); }

KERNEL void stops_at_the_first_null(int n) {
    for (int i = 0; i < n; i++) {
        rows[i] = odd_only(i);
        if (!rows[i]) printf("none at %d\n", i), exit(0);
    }
}

int main(void) {
    triangle(count), from_the_row_above(count), build(count), compute(count), share_one(count);
    for (int i = 0; i < COUNT; i += 7)
        printf("%d %s %d %ld\n", rows[i][i], items[i]->name, items[i]->values[i], results[i]);
    stops_at_the_first_null(count);
}
