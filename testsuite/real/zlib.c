// Compresses and restores SCALE times 50 kB in each of zlib's ways: zlib SCALE.
#include <string.h>

#include "corpus.h"
#include "zlib.h"

enum { RAW = -15, ZLIB = 15, GZIP = 31, CHUNK = 4000 };

static const struct { int level, format, strategy; } ways[] = {
    {0, ZLIB, Z_DEFAULT_STRATEGY}, {1, GZIP, Z_DEFAULT_STRATEGY}, {6, ZLIB, Z_DEFAULT_STRATEGY},
    {9, RAW, Z_FILTERED}, {6, GZIP, Z_RLE}, {6, RAW, Z_HUFFMAN_ONLY}, {4, ZLIB, Z_FIXED},
};

// Feeds the input in chunks, so that the decoder stops and resumes in many states.
static int restore(unsigned char *packed, size_t length, int format, unsigned char *out, size_t size) {
    z_stream stream = {.next_in = packed, .next_out = out, .avail_out = size};
    int status = inflateInit2(&stream, format);
    while (status == Z_OK) {
        size_t left = length - stream.total_in;
        stream.avail_in = left < CHUNK ? left : CHUNK;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return status;
}

int main(int argc, char **argv) {
    size_t size = 50000 * (size_t)atoi(argv[argc - 1]);
    unsigned char *data = corpus(size), *packed = malloc(2 * size), *restored = malloc(size);
    printf("%lx %lx\n", crc32(0, data, size), adler32(1, data, size));
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        z_stream stream = {.next_in = data, .avail_in = size, .next_out = packed, .avail_out = 2 * size};
        deflateInit2(&stream, ways[i].level, Z_DEFLATED, ways[i].format, 8, ways[i].strategy);
        if (deflate(&stream, Z_FINISH) != Z_STREAM_END || deflateEnd(&stream) != Z_OK) return 1;
        size_t length = stream.total_out;
        memset(restored, 0, size);
        if (restore(packed, length, ways[i].format, restored, size) != Z_STREAM_END) return 1;
        if (memcmp(data, restored, size)) return 1;
        printf("%zu %lx", length, digest(packed, length));
        packed[length / 2] ^= 0x55;
        printf(", damaged: %d\n", restore(packed, length, ways[i].format, restored, size));
    }
}
