/* Each speculation fails in the first, a middle and the last iteration, and in none. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))
enum { ROUNDS = 29, WIDTH = 40 };

static void show(const void *data, size_t size) {
    unsigned long long hash = 14695981039346656037ull;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 1099511628211ull;
    printf("%016llx\n", hash);
}

static unsigned scratch[WIDTH], sums[ROUNDS], grid[(ROUNDS + 2) * WIDTH];

KEEP static void reads_the_round_before(int when) {
    for (int r = 0; r < ROUNDS; r++) {
        for (int k = 0; k < WIDTH - (r == when); k++) scratch[k] = r * 77 + k * when;
        unsigned sum = 0;
        for (int k = 0; k < WIDTH; k++) sum = sum * 31 + scratch[k * 7 % WIDTH];
        sums[r] = sum;
    }
    show(sums, sizeof sums);
    show(scratch, sizeof scratch);
}

/* Only the stray write makes the next row's first element safe to follow and to divide by. */
KEEP static void leaves_its_slice(unsigned *rows, int when, int stray) {
    for (int r = 0; r < ROUNDS; r++) {
        unsigned *row = rows + r * WIDTH, at = row[0];
        while (at != 1) at = row[at] % WIDTH;
        for (int k = 0; k < WIDTH; k++) row[row[2] + (k * 3) % 30] += 1000 / row[1] + k;
        row[r == when ? stray : 3] = 1;
    }
    show(grid, sizeof grid);
}

KEEP static int stops_early(int **lists, int count, int bad) {
    int r;
    for (r = 0; r < count; r++) {
        unsigned sum = 0;
        for (int k = 0; k < WIDTH; k++) scratch[k] = lists[r][k] / lists[r][0];
        for (unsigned x = lists[r][1]; x != 1; x = x & 1 ? 3 * x + 1 : x / 2) sum += scratch[x % WIDTH];
        if (lists[r][2] + (sum & 0) == bad && sum != 1) break;
        sums[r] = sum;
    }
    show(sums, sizeof sums);
    show(scratch, sizeof scratch);
    return r;
}

KEEP static void sets_errno(int when) {
    static double roots[WIDTH];
    errno = 0;
    for (int r = 0; r < ROUNDS; r++) {
        for (int k = 0; k < WIDTH; k++) roots[k] = sqrt(r > when ? -1.0 - k : k);
        if (roots[r * r % WIDTH] >= 0 && r == when) break;
    }
    printf("%d\n", errno);
}

int main(void) {
    static int data[ROUNDS][WIDTH], zeros[WIDTH], endless[WIDTH] = {1, 0};
    int whens[] = {0, 1, 13, 14, ROUNDS - 1, ROUNDS};
    for (int w = 0; w < 6; w++) {
        int when = whens[w], *lists[ROUNDS];
        reads_the_round_before(when);
        for (int poison = 0; poison < 4; poison++) {
            for (int r = 0; r < ROUNDS + 2; r++)
                for (int k = 0; k < WIDTH; k++) grid[r * WIDTH + k] = k == 2 ? 5 : 1;
            unsigned *next = grid + (when + 1) % (ROUNDS + 1) * WIDTH;
            if (when < ROUNDS - 1 && poison < 3) next[poison % 2] = poison == 2 ? 1u << 30 : 0;
            leaves_its_slice(grid, when, poison == 3 && when > 0 ? -9 : WIDTH + poison % 2);

            for (int r = 0; r < ROUNDS; r++) {
                for (int k = 0; k < WIDTH; k++) data[r][k] = k == 2 ? r : 3 + r * k;
                int *bad[] = {NULL, zeros, endless, (int *)0x7000000000};
                lists[r] = r > when ? bad[poison] : data[r];
            }
            printf("%d\n", stops_early(lists, when < ROUNDS ? 1 << 30 : ROUNDS, when));
        }
        sets_errno(when);
    }
    for (int r = 0; r < ROUNDS; r++) {
        for (int k = 0; k < WIDTH; k++) scratch[k] = r + k * k;
        for (int k = 0; k < WIDTH; k++)
            if (scratch[scratch[k] % WIDTH] == 27 * 27 + 18) {
                show(scratch, sizeof scratch);
                exit(r);
            }
        printf("round %d\n", r);
    }
    return 0;
}
