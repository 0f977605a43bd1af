// Compresses and restores SCALE times 50 kB with small and large blocks: bzip2 SCALE.
#include <string.h>

#include "bzlib.h"
#include "corpus.h"

static int round_trip(unsigned char *data, unsigned size, int block_size, int save_memory) {
    unsigned length = 2 * size, restored_size = size;
    char *packed = malloc(length), *restored = malloc(size);
    if (BZ2_bzBuffToBuffCompress(packed, &length, (char *)data, size, block_size, 0, 0) != BZ_OK) return 1;
    if (BZ2_bzBuffToBuffDecompress(restored, &restored_size, packed, length, save_memory, 0) != BZ_OK) return 1;
    if (restored_size != size || memcmp(data, restored, size)) return 1;
    printf("%u %lx", length, digest((unsigned char *)packed, length));
    packed[length / 20] ^= 0x55;
    printf(", damaged: %d\n", BZ2_bzBuffToBuffDecompress(restored, &restored_size, packed, length, 0, 0));
    free(packed);
    free(restored);
    return 0;
}

int main(int argc, char **argv) {
    unsigned size = 50000 * atoi(argv[argc - 1]);
    unsigned char *data = corpus(size);
    if (round_trip(data, size, 1, 1) || round_trip(data, size, 9, 0)) return 1;
    // Data that repeats takes the sorter's other algorithm.
    for (unsigned i = 100; i < size / 4; i++) data[i] = data[i - 100];
    return round_trip(data, size / 4, 2, 0);
}
