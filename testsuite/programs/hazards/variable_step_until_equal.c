/* A loop that runs until its counter equals the bound may go either way when the step is a variable. */
#include <stdio.h>

static int grid[40][20];
static volatile int forward = 1, backward = -1;

static __attribute__((noinline)) void sweep(int first, int stop, int step) {
    for (int i = first; i != stop; i += step)
        for (int j = 0; j < 20; j++)
            grid[i][j] = grid[i][j] * 3 + i + j;
}

int main(void) {
    sweep(0, 40, forward);
    sweep(39, -1, backward);
    sweep(39, -1, 2 * backward);
    long sum = 0;
    for (int i = 0; i < 40; i++)
        sum += grid[i][i / 2];
    printf("%ld\n", sum);
}
