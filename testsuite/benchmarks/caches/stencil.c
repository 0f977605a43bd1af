/* One five-point sweep after another: rows are reused from the first level, and grids from nowhere. */
#include <stdio.h>

#define N 700

static double from[N][N], to[N][N];

static double sweep(double (*out)[N], double (*in)[N])
{
    double sum = 0;
    for (int i = 1; i < N - 1; i++)
        for (int j = 1; j < N - 1; j++)
            sum += out[i][j] = 0.25 * (in[i - 1][j] + in[i + 1][j] + in[i][j - 1] + in[i][j + 1]);
    return sum;
}

int main(void)
{
    double sum = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            from[i][j] = i * j % 7;
    for (int step = 0; step < 10; step++)
        sum += sweep(to, from) - sweep(from, to);
    printf("%g\n", sum);
    return 0;
}
