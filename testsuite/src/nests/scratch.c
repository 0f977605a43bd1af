#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef @TYPE@ T;
enum { ROOM = 48, MOST = 40 };
static T fixed[ROOM], in[ROOM + 8];
static struct { T first[ROOM]; int gap; T second[ROOM]; } both;
static unsigned out[MOST], rows[(MOST + 2) * ROOM];

static void show(const void *data, size_t size) {
    unsigned long hash = 5;
    for (size_t i = 0; i < size; i++) hash = hash * 1099511628211ul + ((const unsigned char *)data)[i];
    printf("%lx\n", hash);
}

static unsigned mix(unsigned x) { return (x ^ x >> 7) * 2246822519u >> 3; }
static int compare(const void *p, const void *q) { return (*(const T *)p > *(const T *)q) - (*(const T *)p < *(const T *)q); }
static unsigned fold(const T *p, int n) { return n == 1 ? *p : fold(p, n / 2) * 3 + fold(p + n / 2, n - n / 2); }

__attribute__((noinline)) static unsigned long kernel(T *a, T *b, int count, int n, int width, int when) {
    unsigned total = 0, hash = 1, seed = when, used = 0;
    double sum = 0;
    for (int i = 0; i < count; i++) {
        unsigned x = in[i];
        int m = 8 + mix(i) % (n - 7);
@BODY@
    }
    printf("%u %u %u %a\n", hash, seed, used, sum);
    return total;
}

int main(int argc, char **argv) {
    T *a = malloc(2 * ROOM * sizeof(T)), *b = @SECOND@;
    for (int k = 0; k < ROOM; k++) a[k] = k, a[ROOM + k] = 2 * k, b[k] = 3 * k, in[k] = mix(k + argc);
    const int runs[][4] = {{MOST, 30, ROOM, MOST}, {33, 12, ROOM, 0}, {MOST, 40, ROOM, 17}, {23, 9, 20, 22},
                           {1, 8, ROOM, 5}, {0, 8, ROOM, 0}, {19, 47, ROOM, 11}};
    for (int r = 0; r < 7; r++) {
        printf("%lu\n", kernel(a, b, runs[r][0], runs[r][1], runs[r][2], runs[r][3]));
        show(a, 2 * ROOM * sizeof(T)), show(b, ROOM * sizeof(T)), show(fixed, sizeof fixed);
        show(both.first, sizeof both.first), show(both.second, sizeof both.second);
        show(out, sizeof out), show(rows, sizeof rows);
    }
    return 0;
}
