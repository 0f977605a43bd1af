#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define N 1000
#define APART __attribute__((noinline))
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define SHOW(array) show(#array, array, sizeof(array))

/* The compiler cannot know this. */
static volatile int one = 1;

static APART void show(const char *name, const void *start, size_t size) {
    const unsigned char *bytes = start;
    uint64_t hash = 1;
    for (size_t i = 0; i < size; i++) hash = hash * 1099511628211u ^ bytes[i];
    printf("%s %016llx\n", name, (unsigned long long)hash);
}
