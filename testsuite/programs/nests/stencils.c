/* Time loops that are skewed into dataflow tiles, and arguments with which their guards have to fail. */
#include "data.h"

KERNEL in_place(double *u, int rows, int columns, int stride, int sweeps) {
    for (int t = 0; t < sweeps; t++)
        for (int i = 1; i < rows - 1; i++)
            for (int j = 1; j < columns - 1; j++)
                u[i * stride + j] = 0.3 * (u[(i - 1) * stride + j + 1] + u[i * stride + j - 1] + u[(i + 1) * stride + j]);
}

__attribute__((noinline)) static double *rotated(double *before, double *now, double *next, size_t n, int steps) {
    for (int t = 0; t < steps; t++) {
        for (size_t i = 1; i + 1 < n; i++) next[i] = 0.5 * (now[i - 1] + now[i + 1]) - 0.1 * before[i] + t;
        double *oldest = before;
        before = now, now = next, next = oldest;
    }
    return now;
}

KERNEL copied_back(double *a, double *b, int n, int steps) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n; j++) b[i * n + j] = 0.5 * (a[(i + 1) * n + j] + a[i * n + j - 1]);
        memcpy(a, b, sizeof *a * n * n);
    }
}

KERNEL pipeline(double *out, double *in, double *edges, double *squares, int w, int h) {
    for (int y = 1; y < h - 1; y++)
        for (int x = 0; x < w; x++) edges[y * w + x] = in[(y + 1) * w + x] - in[(y - 1) * w + x];
    for (int i = 0; i < w * h; i++) squares[i] = edges[i] * edges[i];
    for (int y = 0; y < h - 1; y++)
        for (int x = 1; x < w; x++) out[y * w + x] = squares[y * w + x - 1] + squares[(y + 1) * w + x];
}

int main(void) {
    static const int sizes[] = { 0, 2, 3, 4, 37 };
    for (int at = 0; at < 5; at++) {
        int n = opaque(sizes[at]), all = n * n;
        double *a = doubles(all), *b = doubles(all), *c = doubles(all), *d = doubles(all);
        for (int steps = 0; steps < 30; steps += 1 + steps) {
            in_place(a, n, n, n, steps), SHOW(a, all);
            in_place(a, n, n, n - n / 3, steps), SHOW(a, all);
            double *last = rotated(a, b, c, all, steps);
            printf("%d\n", (last == b) + 2 * (last == c)), SHOW(a, all), SHOW(b, all), SHOW(c, all);
            rotated(a, b, b + 1, all, steps), SHOW(b, all);
            copied_back(c, d, n, steps), SHOW(c, all), SHOW(d, all);
        }
        pipeline(a, b, c, d, n, n), SHOW(a, all), SHOW(d, all);
        pipeline(a, b, c, c, n, n), SHOW(a, all), SHOW(c, all);
        pipeline(a, b, c, d, -n, -n), SHOW(d, all);
    }
}
