/* Every way of counting, at bounds where a careless trip count is off by one or wraps. */
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

static unsigned cells[700];

#define TRY(type, from, test, step)                                  \
    do {                                                             \
        type i;                                                      \
        unsigned long long sum = 0, trips = 0;                       \
        for (i = (from); test; step) {                               \
            sum += (unsigned long long)i * (unsigned long long)i;    \
            trips++;                                                 \
        }                                                            \
        printf("%d: %llu %llu %lld\n", __LINE__, trips, sum, (long long)i); \
    } while (0)

static void count(int lo, int hi)
{
    TRY(int, lo, i < hi, i++);
    TRY(int, lo, i <= hi, i += 3);
    TRY(int, hi, i > lo, i--);
    TRY(int, hi, i >= lo, i -= 7);
    TRY(int, lo, i + 2 < hi, i += 2);
    TRY(long, lo, i < hi, i += 5);
    TRY(long, lo, i <= hi, i++);
    TRY(int, INT_MAX - 600 + lo, i < INT_MAX, i++);
    TRY(int, INT_MIN + 600 + hi, i > INT_MIN, i--);
    TRY(unsigned, lo, i < (unsigned)lo + 40u, i++);
    TRY(unsigned, lo, i != (unsigned)lo + 90u, i++);
    TRY(unsigned, hi & 255, i < 256, i--);
    TRY(unsigned char, lo, i < 250, i += 101);
    TRY(unsigned char, lo, i != (unsigned char)hi, i++);
    TRY(short, lo, i < hi, i++);
    TRY(size_t, hi & 511, i-- > 0, );
    TRY(size_t, lo, i < (size_t)lo + 30, i += 4);
    TRY(size_t, hi & 511, i != 0, i--);
    TRY(uint64_t, (uint64_t)INT64_MAX - (lo & 63), i < (uint64_t)INT64_MAX + (hi & 63), i++);
    TRY(int, lo, i < (size_t)(hi & 511), i++);
    TRY(unsigned, lo & 63, i < (size_t)(hi & 511), i++);
}

static void walk(int from, int to, int step)
{
    unsigned *p = cells + from, *q;
    int n = to - from, k = 0;
    for (q = p; q < cells + to; q += 3)
        *q += (unsigned)(q - p);
    printf("%td ", q - cells);
    do
        cells[k] = cells[k] * 3 + 1;
    while (++k < n);
    for (int i = from; i < to; i += step)
        for (int j = 0; j < step && i + j < to; j++)
            cells[i + j] ^= (unsigned)i;
    for (int i = 0; i < n / 8; i++)
        for (int j = 0; j < step % 8; j++)
            *p++ += (unsigned)(i * j);
    for (size_t i = 0; i <= (size_t)n - 1; i++)
        if (i == 9 || (cells[i] += 2) % 31 == 0)
            break;
    printf("%d %td\n", k, p - cells);
}

int main(int argc, char **argv)
{
    static const int ends[][2] = { {0, 0}, {0, 1}, {5, 3}, {-9, 8}, {3, 500}, {-300, -2}, {17, 18} };
    (void)argv;
    for (int c = 0; c < 7 * argc; c++) {
        count(ends[c][0], ends[c][1]);
        walk(ends[c][0] & 63, ends[c][1] & 511, c + 1);
    }
    unsigned hash = 0;
    for (int i = 0; i < 700; i++)
        hash = hash * 31 + cells[i];
    printf("%u\n", hash);
}
