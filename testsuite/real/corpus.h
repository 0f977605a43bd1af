// Seeded data for the compressors: stretches of words, of records, of runs and of noise.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t state = 1;

static unsigned next(unsigned limit) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % limit;
}

// Appends at most 64 bytes.
static unsigned char *append(unsigned char *end, unsigned kind) {
    if (kind < 5) {
        unsigned word = next(next(3000) + 1) * 2654435761u;
        for (unsigned letters = 2 + word % 7; letters--; word /= 11) *end++ = "etaoinshrdlucmfw"[word % 16];
        *end++ = next(12) ? ' ' : '\n';
    } else if (kind == 5) {
        end += sprintf((char *)end, "%u,%05u,ok\n", next(50), next(100000));
    } else if (kind == 6) {
        for (unsigned byte = next(4), count = next(60); count--;) *end++ = byte;
    } else {
        *end++ = next(256);
    }
    return end;
}

static unsigned char *corpus(size_t size) {
    unsigned char *data = malloc(size + 64), *end = data;
    for (unsigned kind = 0; end < data + size; kind = next(300) ? kind : next(8)) end = append(end, kind);
    return data;
}

static uint64_t digest(const unsigned char *data, size_t size) {
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++) hash = hash * 1000003 + data[i];
    return hash;
}
