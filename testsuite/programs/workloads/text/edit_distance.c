/* Compares sequencing reads with their references by Levenshtein distance, and
 * tallies how far they are apart.
 * Usage: edit_distance [pairs] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LEN 200
#define MIN(a, b) ((a) < (b) ? (a) : (b))

typedef struct {
    char *reference;
    char *read;
    int distance;
} pair;

static unsigned long seed = 42;

static unsigned roll(unsigned sides)
{
    seed = (seed * 25214903917UL + 11) & 0xffffffffffffUL;
    return (unsigned)(seed >> 17) % sides;
}

static char *copy_of(const char *s)
{
    char *copy = malloc(strlen(s) + 1);
    if (copy == NULL) {
        fprintf(stderr, "out of memory\n");
        exit(1);
    }
    return strcpy(copy, s);
}

static void make_pair(pair *p)
{
    char reference[MAX_LEN + 1], read[MAX_LEN + 1];
    int len = 40 + roll(60), n = 0;

    for (int i = 0; i < len; i++) {
        reference[i] = "ACGT"[roll(4)];
        switch (roll(30)) {
        case 0: /* dropped */
            break;
        case 1: /* misread */
            read[n++] = "ACGT"[roll(4)];
            break;
        case 2: /* inserted */
            read[n++] = "ACGT"[roll(4)];
            /* fall through */
        default:
            read[n++] = reference[i];
        }
    }
    reference[len] = read[n] = '\0';
    p->reference = copy_of(reference);
    p->read = copy_of(read);
}

/* row has room for MAX_LEN + 1 entries. */
static int levenshtein(const char *a, const char *b, int *row)
{
    size_t la = strlen(a), lb = strlen(b);
    if (lb > MAX_LEN) {
        fprintf(stderr, "read of %zu bases is too long\n", lb);
        exit(3);
    }
    for (size_t j = 0; j <= lb; j++)
        row[j] = (int)j;
    for (size_t i = 1; i <= la; i++) {
        int diagonal = row[0];
        row[0] = (int)i;
        for (size_t j = 1; j <= lb; j++) {
            int above = row[j];
            int substitute = diagonal + (a[i - 1] != b[j - 1]);
            row[j] = MIN(MIN(above, row[j - 1]) + 1, substitute);
            diagonal = above;
        }
    }
    return row[lb];
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 30000;
    if (count < 1) {
        fprintf(stderr, "usage: %s [pairs]\n", argv[0]);
        return 2;
    }
    pair *pairs = malloc(count * sizeof(pair));
    int *row = malloc((MAX_LEN + 1) * sizeof(int));
    if (pairs == NULL || row == NULL) {
        fprintf(stderr, "out of memory\n");
        return 1;
    }
    for (int i = 0; i < count; i++)
        make_pair(&pairs[i]);

    int tally[MAX_LEN + 1] = { 0 };
    for (int i = 0; i < count; i++) {
        pairs[i].distance = levenshtein(pairs[i].reference, pairs[i].read, row);
        tally[pairs[i].distance]++;
    }

    unsigned long hash = 0;
    for (int i = 0; i < count; i++) {
        hash = pairs[i].distance + (hash << 6) + (hash << 16) - hash;
        free(pairs[i].reference);
        free(pairs[i].read);
    }
    for (int d = 0; d < 8; d++)
        printf("%d reads at distance %d\n", tally[d], d);
    printf("hash %016lx\n", hash);
    free(pairs);
    free(row);
    return 0;
}
