/* Streams three arrays that are larger than any cache, again and again. */
#include <stdio.h>

#define N 1000000

static double a[N], b[N], c[N];

int main(void)
{
    for (int i = 0; i < N; i++)
        b[i] = i, c[i] = N - i;
    for (int round = 0; round < 20; round++)
        for (int i = 0; i < N; i++)
            a[i] = 0.5 * a[i] + b[i] * c[i];
    printf("%g\n", a[N / 3]);
    return 0;
}
