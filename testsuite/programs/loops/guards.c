/* Each guard is tried just inside and just outside what it allows. */
#include <stdio.h>
#include <stdlib.h>

#define N 4000
static unsigned pool[N];

#define KERNEL __attribute__((noinline)) static void

KERNEL shift(unsigned *to, const unsigned *from, int n)
{
    for (int i = 0; i < n; i++) to[i] = from[i] * 3 + 1;
}

KERNEL blur(unsigned *to, const unsigned *from, int n)
{
    for (int i = 1; i < n - 1; i++) to[i] = from[i - 1] + from[i + 1] * 5;
}

KERNEL bytes_over_words(unsigned char *to, const unsigned *from, int n)
{
    for (int i = 0; i < n; i++) to[i] = (unsigned char)(from[i] >> 3);
}

KERNEL rows(unsigned *m, int height, int width, int stride)
{
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) m[y * stride + x] = m[y * stride + x] * 7 + y;
}

KERNEL columns(unsigned *m, int height, int width, int stride)
{
    for (int x = 0; x < width; x++)
        for (int y = 1; y < height; y++) m[y * stride + x] += m[(y - 1) * stride + x] * 3;
}

KERNEL mirror(unsigned *m, int n, int stride)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) m[j * stride + i] = m[i * stride + j] + i;
}

KERNEL unsigned_rows(unsigned *m, unsigned origin, unsigned height, unsigned width)
{
    for (unsigned y = 0; y < height; y++)
        for (unsigned x = 0; x < width; x++) m[(origin + y * width + x) + 100u] += x ^ y;
}

KERNEL gather(unsigned *to, const unsigned *from, int n)
{
    for (int i = 0; i < n; i++) to[i] += from[(i * 37 + 11) % n];
}

static void report(const unsigned *data, int n)
{
    unsigned hash = 0;
    for (int i = 0; i < n; i++) hash = hash * 31 + data[i];
    printf("%u\n", hash);
}

int main(void)
{
    static const int gaps[] = { -301, -300, -299, -4, -1, 0, 1, 2, 75, 299, 300, 301 };
    for (int i = 0; i < N; i++) pool[i] = i * 2654435761u;
    for (int g = 0; g < 12; g++) {
        shift(pool + 1000 + gaps[g], pool + 1000, 300);
        blur(pool + 2000 + gaps[g], pool + 2000, 301);
        bytes_over_words((unsigned char *)(pool + 3000 + gaps[g]), pool + 3000, 300);
        report(pool, N);
    }
    for (int stride = -22; stride <= 22; stride++) {
        rows(pool + 2000, 30, 20, stride);
        columns(pool + 2000, 30, 20, stride);
        mirror(pool + 2000, 21, stride);
        unsigned_rows(pool, (unsigned)(stride * 4), 9, 21);
        report(pool, N);
    }
    unsigned *buffers[2] = { calloc(500, sizeof(unsigned)), calloc(500, sizeof(unsigned)) };
    shift(buffers[0], pool, 500);
    for (int round = 0; round < 8; round++) {
        gather(buffers[round & 1], buffers[round >> 1 & 1], 500);
        report(buffers[round & 1], 500);
    }
}
