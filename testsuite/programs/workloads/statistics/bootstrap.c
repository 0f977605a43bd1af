/* Bootstrap confidence intervals for the median and the trimmed mean of a
 * skewed sample of response times.
 * Usage: bootstrap [resamples] */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE_SIZE = 1001 };

typedef struct {
    uint64_t s[2];
} rng_t;

static uint64_t rng_next(rng_t *rng)
{
    uint64_t a = rng->s[0], b = rng->s[1];
    rng->s[0] = b;
    a ^= a << 23;
    rng->s[1] = a ^ b ^ (a >> 17) ^ (b >> 26);
    return rng->s[1] + b;
}

static double rng_uniform(rng_t *rng)
{
    return ((rng_next(rng) >> 12) + 0.5) * 0x1p-52;
}

static void shell_sort(double *x, size_t n)
{
    static const size_t gaps[] = { 701, 301, 132, 57, 23, 10, 4, 1 };
    for (size_t g = 0; g < sizeof gaps / sizeof gaps[0]; ++g) {
        size_t gap = gaps[g];
        for (size_t i = gap; i < n; ++i) {
            double held = x[i];
            size_t j;
            for (j = i; j >= gap && x[j - gap] > held; j -= gap)
                x[j] = x[j - gap];
            x[j] = held;
        }
    }
}

static double mean(const double *x, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; ++i)
        sum += x[i];
    return sum / n;
}

static void bootstrap(const double *sample, size_t n, size_t resamples, rng_t *rng, double *medians,
                      double *trimmed)
{
    double *draw = malloc(n * sizeof *draw);
    if (!draw)
        abort();
    for (size_t r = 0; r < resamples; ++r) {
        for (size_t i = 0; i < n; ++i)
            draw[i] = sample[rng_next(rng) % n];
        shell_sort(draw, n);
        medians[r] = draw[n / 2];
        trimmed[r] = mean(draw + n / 10, n - 2 * (n / 10));
    }
    free(draw);
}

static uint64_t report(const char *name, double *estimates, size_t count, uint64_t hash)
{
    for (size_t i = 0; i < count; ++i) {
        uint64_t bits;
        memcpy(&bits, estimates + i, sizeof bits);
        hash = ((hash << 7 | hash >> 57) ^ bits) * 0x9e3779b97f4a7c15;
    }
    shell_sort(estimates, count);
    printf("%s: %.6f to %.6f\n", name, estimates[count / 40], estimates[count - 1 - count / 40]);
    return hash;
}

int main(int argc, char **argv)
{
    size_t resamples = argc > 1 ? strtoul(argv[1], NULL, 10) : 3600;
    if (resamples == 0) {
        fprintf(stderr, "usage: %s [resamples]\n", argv[0]);
        return 2;
    }
    rng_t rng = { { 0x243f6a8885a308d3, 0x13198a2e03707344 } };
    double sample[SAMPLE_SIZE];
    for (int i = 0; i < SAMPLE_SIZE; ++i)
        sample[i] = 20 - 35 * log(rng_uniform(&rng));

    double *medians = malloc(resamples * sizeof *medians);
    double *trimmed = malloc(resamples * sizeof *trimmed);
    if (!medians || !trimmed)
        abort();
    bootstrap(sample, SAMPLE_SIZE, resamples, &rng, medians, trimmed);

    uint64_t hash = report("median", medians, resamples, 0);
    hash = report("trimmed mean", trimmed, resamples, hash);
    printf("hash %016llx\n", (unsigned long long)hash);
    free(medians);
    free(trimmed);
    return 0;
}
