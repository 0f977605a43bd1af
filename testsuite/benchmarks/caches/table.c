/* Updates random entries of a table four times the size of the last cache. */
#include <stdint.h>
#include <stdio.h>

#define ENTRIES (1 << 20)

static uint32_t table[ENTRIES];

int main(void)
{
    uint64_t state = 1;
    uint32_t last = 0;
    for (int i = 0; i < 10000000; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        last = table[state >> 44] = table[state >> 44] * 3 + last + 1;
    }
    printf("%u\n", last);
    return 0;
}
