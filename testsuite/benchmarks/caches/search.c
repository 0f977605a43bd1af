/* Binary searches: the top of the implicit tree stays in the caches, and its leaves do not. */
#include <stdint.h>
#include <stdio.h>

#define N 1000003

static int keys[N];

int main(void)
{
    uint64_t state = 1, hash = 0;
    for (int i = 0; i < N; i++)
        keys[i] = 3 * i;
    for (int query = 0; query < 1000000; query++) {
        state = state * 6364136223846793005u + hash % 2 + 1;
        int wanted = (state >> 33) % (3 * N), low = 0, high = N;
        while (high - low > 1) {
            int middle = low + (high - low) / 2;
            if (keys[middle] <= wanted)
                low = middle;
            else
                high = middle;
        }
        hash = hash * 31 + low;
    }
    printf("%llu\n", (unsigned long long)hash);
    return 0;
}
