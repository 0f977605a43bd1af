/* Memory that an iteration allocates for itself, and memory that only seems to be its own. */
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) static void

enum { COUNT = 300 };
static long results[COUNT];

static void *checked(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) perror("calloc"), exit(1);
    return memory;
}

static long sieve(char *marks, int limit) {
    long sum = 0;
    for (int p = 2; p < limit; p++) {
        if (marks[p]) continue;
        sum += p;
        for (int q = p * p; q < limit; q += p) marks[q] = 1;
    }
    return sum;
}

KERNEL own(int n) {
    for (int i = 0; i < n; i++) {
        char *marks = checked(i + 50, 1);
        results[i] = sieve(marks, i + 50);
        free(marks);
    }
}

KERNEL handed_on(int n) {
    long *before = NULL;
    for (int i = 0; i < n; i++) {
        long *now = checked(1, sizeof *now);
        *now = before ? *before * 3 % 1009 : 1;
        results[i] += *now;
        free(before);
        before = now;
    }
    free(before);
}

KERNEL kept_in_memory(int n) {
    static long *cells[2];
    for (int i = 0; i < n; i++) {
        long *now = checked(1, sizeof *now), *before = cells[i % 2];
        *now = before ? *before + i : 7;
        results[i] ^= *now;
        free(before);
        cells[i % 2] = now;
    }
}

KERNEL gives_up(int n) {
    for (int i = 0; i < n; i++) {
        char *marks = malloc(1);
        if (!marks || i == n / 2) printf("stop at %d after %ld\n", i, results[i - 1] + results[n - 1]), exit(3);
        results[i] = i;
        free(marks);
    }
}

int main(int argc, char **argv) {
    int n = COUNT + 1 - argc;
    own(n), handed_on(n), kept_in_memory(n);
    for (int i = 0; i < n; i += 7) printf("%ld\n", results[i]);
    gives_up(n);
}
