/* Scans a synthetic genome on both strands for transcription-factor binding motifs.
   Usage: motif_scan [size]   (genome length in kilobases) */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define N_MOTIFS 24
#define MAX_WIDTH 16

typedef struct {
    int width;
    int weight[MAX_WIDTH][4];
    int threshold;
} motif_t;

static uint32_t next_random(uint32_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return *state;
}

static void make_motif(motif_t *m, uint32_t *state)
{
    int best = 0;
    m->width = 8 + next_random(state) % 9;
    for (int k = 0; k < m->width; k++) {
        int consensus = next_random(state) % 4;
        double p = 0.55 + (next_random(state) % 40) / 100.0;
        for (int b = 0; b < 4; b++)
            m->weight[k][b] = (int)lround(100 * log2(4 * (b == consensus ? p : (1 - p) / 3)));
        best += m->weight[k][consensus];
    }
    m->threshold = best * 6 / 10;
}

static long count_sites(const motif_t *m, const uint8_t *dna, long length)
{
    long sites = 0;
    for (long pos = 0; pos + m->width <= length; pos++) {
        int forward = 0, reverse = 0;
        for (int k = 0; k < m->width; k++) {
            forward += m->weight[k][dna[pos + k]];
            reverse += m->weight[m->width - 1 - k][3 - dna[pos + k]];
        }
        if (forward >= m->threshold || reverse >= m->threshold)
            sites++;
    }
    return sites;
}

int main(int argc, char **argv)
{
    long length = 1000L * (argc > 1 ? atoi(argv[1]) : 1400);
    uint8_t *dna = length > 0 ? malloc(length) : NULL;
    if (dna == NULL)
        return 1;

    uint32_t state = 19530425;
    motif_t motifs[N_MOTIFS];
    long sites[N_MOTIFS], total = 0, checksum = 0;
    for (long i = 0; i < length; i++)
        dna[i] = next_random(&state) >> 30;
    for (int m = 0; m < N_MOTIFS; m++)
        make_motif(&motifs[m], &state);
    for (int m = 0; m < N_MOTIFS; m++)
        sites[m] = count_sites(&motifs[m], dna, length);
    for (int m = 0; m < N_MOTIFS; m++) {
        total += sites[m];
        checksum += (m + 1) * sites[m];
    }
    printf("%ld bases\n%ld sites\nchecksum %ld\n", length, total, checksum);
    free(dna);
    return 0;
}
