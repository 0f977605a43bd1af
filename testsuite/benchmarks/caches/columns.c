/* Hashes a matrix column by column, in an order that no compiler may change. */
#include <stdio.h>

#define N 1500

static unsigned grid[N][N];

int main(void)
{
    unsigned hash = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            grid[i][j] = i ^ j;
    for (int round = 0; round < 4; round++)
        for (int j = 0; j < N; j++)
            for (int i = 0; i < N; i++)
                hash = hash * 31 + grid[i][j];
    printf("%u\n", hash);
    return 0;
}
