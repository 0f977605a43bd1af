#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef ELEMENT element;
enum { N = TRIPS, BINS = 64, WIDTH = 5, CELLS = (N + BINS + 2) * WIDTH };
struct config { int count, level; long ticks; };

static struct record { element small; unsigned long wide; unsigned plain; } records[BINS];
static element table[BINS], others[2 * BINS + 1];
static unsigned data[N], out[N], *kept[N], hash;
static int keys[N], order[N], lengths[N], starts[N + 1], verbose;
static double cells[CELLS], *rows[N];
static volatile int sizes[] = {N, BINS, WIDTH};

static void absorb(const void *memory, size_t size) {
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const unsigned char *)memory)[i]) * 16777619u;
}

static unsigned mix(unsigned x) { return (x ^ x >> 13) * 2654435761u >> 3; }
static int clamp(int x, int size) { return x < 0 ? 0 : x >= size ? size - 1 : x; }

static void note(const struct config *config, int level, const char *format, ...) {
    if (config->level < level) return;
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
}

INLINING static unsigned relay(const struct config *config, unsigned x) {
    if (x % 2) note(config, 2, "odd %u\n", x);
    if (verbose) puts("relayed");
    return x > 1u << 28 ? relay(config, x / 3) + 1 : mix(x);
}

INLINING static unsigned *make(unsigned x, int width) {
    unsigned *made = malloc(width * sizeof *made);
    if (!made) exit(1);
    for (int j = 0; j < width; j++) made[j] = x = mix(x + 1);
    return made;
}

INLINING static unsigned with_scratch(unsigned x, int width) {
    unsigned *scratch = make(x, width), picked = scratch[x % width];
    free(scratch);
    return picked;
}

INLINING static void kernel(struct config *config, element *first, element *second, element *counter) {
    int n = sizes[0], width = sizes[2], last = -1;
    unsigned bins = sizes[1], total = 0;
    element local[BINS] = {1, 2, 3}, *heap = calloc(bins, sizeof *heap);
LOOP
    absorb(local, sizeof local), absorb(heap, sizeof local), free(heap);
    printf("%u %d ", total, last);
}

int main(void) {
    for (int round = 0; round < 6; round++) {
        struct config config = {sizes[0], round == 2 ? 2 : round == 4, 0};
        verbose = round == 3;
        for (int i = 0; i < N; i++) {
            data[i] = mix(i * 31 + round + 7) * 9, keys[i] = data[i] % 1009 % BINS;
            order[i] = (N * 97 + i * STEP) % N, lengths[i] = data[i] % (WIDTH + 1);
            starts[i + 1] = starts[i] + lengths[i], rows[i] = cells + order[i] * WIDTH;
        }
        for (int k = 0; k < BINS; k++) table[k] += mix(k + round), others[k] ^= k;
        if (round % 2) {
            int at = round == 1 ? 0 : round == 3 ? N / 2 : N - 1, other = at ? 0 : N - 1;
            order[at] = order[other], rows[at] = rows[other], starts[at] = starts[other + (at == 0)];
        }
        if (ALIAS)
            kernel(&config, table, others + round, round == 1 ? table + 5 : others + 9);
        else
            kernel(&config, others, others + BINS, others + 2 * BINS - round / 5);
        starts[0] = 0;
        for (int k = 0; k < BINS; k++) hash = hash * 31 + records[k].small + records[k].wide % 1009 + records[k].plain;
        for (int i = 0; i < N; i++) absorb(kept[i], kept[i] ? WIDTH * sizeof(unsigned) : 0);
        absorb(table, sizeof table), absorb(others, sizeof others), absorb(out, sizeof out), absorb(cells, sizeof cells);
        printf("%08x %ld\n", hash, config.ticks);
    }
}
