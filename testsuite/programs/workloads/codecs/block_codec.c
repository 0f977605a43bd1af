/* A JPEG-like codec for grey images: 8x8 DCT, quantization, zigzag order and
 * run lengths. Encodes a test card at several qualities, decodes it again and
 * measures the error.
 * Usage: block_codec [side in blocks] */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PI 3.14159265358979323846
#define END_OF_BLOCK 0xff

struct buffer {
    uint8_t *data;
    size_t len, cap;
};

struct codec {
    int quant[64];
    int last_dc;
    float block[64], tmp[64];
    int16_t coef[64];
};

static float basis[8][8];
static int zigzag[64];

static void init_tables(void)
{
    int n = 0;
    for (int u = 0; u < 8; u++)
        for (int x = 0; x < 8; x++)
            basis[u][x] = (float)((u ? 0.5 : sqrt(0.125)) * cos((2 * x + 1) * u * PI / 16));
    for (int d = 0; d < 15; d++)
        for (int i = 0; i <= d; i++)
            if (i < 8 && d - i < 8)
                zigzag[n++] = d & 1 ? i * 8 + d - i : (d - i) * 8 + i;
}

static void codec_init(struct codec *c, int coarseness)
{
    memset(c, 0, sizeof *c);
    for (int i = 0; i < 64; i++)
        c->quant[i] = 2 + (1 + i / 8 + i % 8) * coarseness;
}

static void put_byte(struct buffer *b, int byte)
{
    if (b->len == b->cap) {
        b->cap = b->cap ? b->cap * 2 : 4096;
        b->data = realloc(b->data, b->cap);
        if (!b->data) {
            perror("realloc");
            exit(1);
        }
    }
    b->data[b->len++] = (uint8_t)byte;
}

static void put_signed(struct buffer *b, int v)
{
    unsigned u = v < 0 ? -2 * v - 1 : 2 * v;
    for (; u >= 128; u >>= 7)
        put_byte(b, (u & 127) | 128);
    put_byte(b, u);
}

static int get_signed(const uint8_t **p)
{
    int u = 0, shift = 0;
    do {
        u |= (**p & 127) << shift;
        shift += 7;
    } while (*(*p)++ & 128);
    return u & 1 ? -(u + 1) / 2 : u / 2;
}

/* Transforms the rows and transposes, so that two passes make a 2-D transform. */
static void dct_pass(const float *in, float *out, int inverse)
{
    for (int row = 0; row < 8; row++) {
        for (int u = 0; u < 8; u++) {
            float sum = 0;
            for (int x = 0; x < 8; x++)
                sum += in[row * 8 + x] * (inverse ? basis[x][u] : basis[u][x]);
            out[u * 8 + row] = sum;
        }
    }
}

static void encode_block(struct codec *c, const uint8_t *pixels, int stride, struct buffer *out)
{
    for (int y = 0; y < 8; y++)
        for (int x = 0; x < 8; x++)
            c->block[y * 8 + x] = pixels[y * stride + x] - 128;
    dct_pass(c->block, c->tmp, 0);
    dct_pass(c->tmp, c->block, 0);
    for (int i = 0; i < 64; i++)
        c->coef[i] = (int16_t)lroundf(c->block[zigzag[i]] / c->quant[zigzag[i]]);

    put_signed(out, c->coef[0] - c->last_dc);
    c->last_dc = c->coef[0];
    int run = 0;
    for (int i = 1; i < 64; i++) {
        if (c->coef[i] == 0) {
            run++;
            continue;
        }
        put_byte(out, run);
        put_signed(out, c->coef[i]);
        run = 0;
    }
    put_byte(out, END_OF_BLOCK);
}

static const uint8_t *decode_block(struct codec *c, const uint8_t *in, uint8_t *pixels, int stride)
{
    memset(c->coef, 0, sizeof c->coef);
    c->last_dc += get_signed(&in);
    c->coef[0] = (int16_t)c->last_dc;
    for (int i = 1; *in != END_OF_BLOCK; i++) {
        i += *in++;
        c->coef[i] = (int16_t)get_signed(&in);
    }
    for (int i = 0; i < 64; i++)
        c->block[zigzag[i]] = (float)(c->coef[i] * c->quant[zigzag[i]]);
    dct_pass(c->block, c->tmp, 1);
    dct_pass(c->tmp, c->block, 1);
    for (int y = 0; y < 8; y++) {
        for (int x = 0; x < 8; x++) {
            int v = (int)(c->block[y * 8 + x] + 128.5f);
            pixels[y * stride + x] = v < 0 ? 0 : v > 255 ? 255 : v;
        }
    }
    return in + 1;
}

int main(int argc, char **argv)
{
    int blocks = argc > 1 ? atoi(argv[1]) : 240;
    if (blocks < 1 || blocks > 4000) {
        fprintf(stderr, "usage: %s [side in blocks, at most 4000]\n", argv[0]);
        return 2;
    }
    int side = blocks * 8;
    uint8_t *image = malloc(side * side), *decoded = malloc(side * side);
    if (!image || !decoded) {
        perror("malloc");
        return 1;
    }
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++)
            image[y * side + x] = (x * x + y * y) / 512 % 160 + (x / 24 + y / 40) % 2 * 70 + (x * 7 ^ y * 13) % 16;
    init_tables();

    struct codec codec;
    struct buffer stream = { 0 };
    uint32_t hash = 1;
    for (int coarseness = 1; coarseness <= 8; coarseness *= 2) {
        stream.len = 0;
        codec_init(&codec, coarseness);
        for (int y = 0; y < side; y += 8)
            for (int x = 0; x < side; x += 8)
                encode_block(&codec, image + y * side + x, side, &stream);

        const uint8_t *in = stream.data;
        codec_init(&codec, coarseness);
        for (int y = 0; y < side; y += 8)
            for (int x = 0; x < side; x += 8)
                in = decode_block(&codec, in, decoded + y * side + x, side);

        long long error = 0;
        for (int i = 0; i < side * side; i++)
            error += (image[i] - decoded[i]) * (image[i] - decoded[i]);
        for (size_t i = 0; i < stream.len; i++)
            hash = hash * 31 + stream.data[i];
        printf("coarseness %d: %zu bytes, squared error %lld\n", coarseness, stream.len, error);
    }
    printf("hash %08x\n", hash);
    free(stream.data);
    free(image);
    free(decoded);
    return 0;
}
