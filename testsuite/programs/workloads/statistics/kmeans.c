/* Lloyd's k-means on points scattered round hidden centres.
 * Usage: kmeans [points] */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIMS 12
#define K 24
#define MAX_PASSES 30

static float **new_matrix(int rows, int cols)
{
    float **m = (float **)malloc(rows * sizeof(float *));
    if (m == NULL)
        exit(1);
    for (int i = 0; i < rows; i++) {
        m[i] = (float *)calloc(cols, sizeof(float));
        if (m[i] == NULL)
            exit(1);
    }
    return m;
}

static void free_matrix(float **m, int rows)
{
    for (int i = 0; i < rows; i++)
        free(m[i]);
    free(m);
}

static float noise(unsigned *state)
{
    *state = *state * 1664525u + 1013904223u;
    return (*state >> 8) / 16777216.0f - 0.5f;
}

static float distance2(const float *a, const float *b, int dims)
{
    float d = 0;
    for (int j = 0; j < dims; j++)
        d += (a[j] - b[j]) * (a[j] - b[j]);
    return d;
}

static int nearest(const float *point, float **centres, int k, int dims)
{
    int best = 0;
    float best_distance = FLT_MAX;
    for (int c = 0; c < k; c++) {
        float d = distance2(point, centres[c], dims);
        if (d < best_distance) {
            best_distance = d;
            best = c;
        }
    }
    return best;
}

/* Returns the number of passes made. */
static int kmeans(float **points, int n, int dims, float **centres, int k, int *label, int *size)
{
    float **sums = new_matrix(k, dims);
    int passes = 0, moved;

    do {
        moved = 0;
        for (int c = 0; c < k; c++) {
            size[c] = 0;
            memset(sums[c], 0, dims * sizeof(float));
        }
        for (int i = 0; i < n; i++) {
            int c = nearest(points[i], centres, k, dims);
            if (c != label[i]) {
                label[i] = c;
                moved++;
            }
            size[c]++;
            for (int j = 0; j < dims; j++)
                sums[c][j] += points[i][j];
        }
        for (int c = 0; c < k; c++)
            for (int j = 0; j < dims; j++)
                if (size[c] > 0)
                    centres[c][j] = sums[c][j] / size[c];
    } while (++passes < MAX_PASSES && moved > 0);

    free_matrix(sums, k);
    return passes;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 42000;
    if (n < K) {
        fprintf(stderr, "usage: %s [points >= %d]\n", argv[0], K);
        return 2;
    }
    float **hidden = new_matrix(K + 7, DIMS);
    float **points = new_matrix(n, DIMS);
    float **centres = new_matrix(K, DIMS);
    int *label = (int *)malloc(n * sizeof(int));
    int size[K];
    unsigned state = 2024;
    if (label == NULL)
        return 1;

    for (int c = 0; c < K + 7; c++)
        for (int j = 0; j < DIMS; j++)
            hidden[c][j] = 4 * noise(&state);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < DIMS; j++)
            points[i][j] = hidden[i % (K + 7)][j] + 5 * noise(&state);
        label[i] = -1;
    }
    for (int c = 0; c < K; c++)
        memcpy(centres[c], points[c], DIMS * sizeof(float));

    int passes = kmeans(points, n, DIMS, centres, K, label, size);

    unsigned long long hash = 0;
    double inertia = 0;
    for (int i = 0; i < n; i++) {
        hash = hash * 131 + label[i];
        inertia += distance2(points[i], centres[label[i]], DIMS);
    }
    printf("%d passes, first cluster %d, inertia %.17g\n", passes, size[0], inertia);
    printf("hash %016llx\n", hash);
    free_matrix(hidden, K + 7);
    free_matrix(points, n);
    free_matrix(centres, K);
    free(label);
    return 0;
}
