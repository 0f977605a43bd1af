/* Side effects that a flag switches off, and flags that cannot be trusted. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#define KERNEL __attribute__((noinline)) static

enum { COUNT = 40 };
struct config { int count, timing, verbose; long ticks; };
static int verbose, level;
static long out[COUNT];
static volatile int count = COUNT;

static void say(int importance, const char *format, ...) {
    if (importance > level) return;
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
}

KERNEL long square(const struct config *config, long x) {
    if (config && config->verbose) printf("square %ld\n", x);
    say(2, "squaring\n");
    return x * x;
}

KERNEL long cube(const struct config *config, long x) { return square(config, x) * x; }

KERNEL long descend(long x, int depth) {
    if (verbose) printf("depth %d\n", depth);
    return depth ? descend(x + 1, depth - 1) ^ descend(x * 3, depth - 1) * 5 : x;
}

KERNEL void plain(int n) {
    for (int i = 0; i < n; i++) {
        out[i] += i;
        if (i % 10 == 0 && verbose) printf("at %d\n", i);
    }
}

KERNEL void timed(struct config *config) {
    for (int i = 0; i < config->count; i++) {
        clock_t start = config->timing ? clock() : 0;
        out[i] = out[i] * 3 % 1001;
        if (config->timing) config->ticks += clock() >= start;
    }
}

KERNEL void through_calls(const struct config *config, int n) {
    for (int i = 0; i < n; i++) {
        say(1, "cube %d\n", i);
        out[i] += cube(config, i);
    }
}

KERNEL void recursive(int n) {
    for (int i = 0; i < n; i++) out[i] += descend(i, 2);
}

KERNEL void switches_on(int n) {
    for (int i = 0; i < n; i++) {
        if (verbose) printf("late %d\n", i);
        if (i == 30) verbose = 1;
    }
}

KERNEL void raise_level(int i) { level += i == 35; }

KERNEL void callee_switches_on(int n) {
    for (int i = 0; i < n; i++) {
        say(1, "later %d\n", i);
        raise_level(i);
    }
}

KERNEL void writes_through_pointer(const int *flag, int *cells, int n) {
    for (int i = 0; i < n; i++) {
        if (*flag) printf("cell %d\n", i);
        cells[i] = 1;
    }
}

/* The flag is never looked at, and cannot be. */
KERNEL void unreadable(const struct config *config, int n) {
    for (int i = 0; i < n; i++)
        if (out[i]++ == -12345 && config->verbose) puts("never");
}

int main(void) {
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + 4096, 4096, PROT_NONE)) return 1;
    for (int round = 0; round < 4; round++) {
        struct config config = {count, round == 1, round == 2, 0};
        int cells[COUNT] = {0};
        verbose = round == 3, level = round % 3;
        plain(count);
        timed(&config);
        through_calls(round ? &config : NULL, count);
        recursive(count / 8);
        switches_on(count);
        callee_switches_on(count);
        writes_through_pointer(cells + count - 5, cells, count);
        unreadable(round & 1 ? NULL : (struct config *)(pages + 4096 - 8), count);
        long hash = config.ticks;
        for (int i = 0; i < COUNT; i++) hash = (hash * 31 + out[i]) % 1000003;
        printf("%ld\n", hash);
    }
}
