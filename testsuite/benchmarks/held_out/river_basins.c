/* Builds a fractal terrain, routes rainfall downhill and measures its rivers.
   Usage: river_basins [size]   (grid side) */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static float lattice(unsigned x, unsigned y)
{
    unsigned h = x * 374761393u + y * 668265263u;
    h = (h ^ (h >> 13)) * 1274126177u;
    return (h >> 8) / 16777216.0f;
}

static float noise(float x, float y)
{
    int ix = (int)x, iy = (int)y;
    float u = x - ix, v = y - iy;
    float top = lattice(ix, iy) * (1 - u) + lattice(ix + 1, iy) * u;
    float bot = lattice(ix, iy + 1) * (1 - u) + lattice(ix + 1, iy + 1) * u;
    return top * (1 - v) + bot * v;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 2500;
    if (n < 3 || n > 20000) return 1;
    int cells = n * n;
    float *z = malloc(cells * sizeof *z);
    int *to = malloc(cells * sizeof *to), *flow = malloc(cells * sizeof *flow);
    int *inflows = calloc(cells, sizeof *inflows), *queue = malloc(cells * sizeof *queue);
    if (!z || !to || !flow || !inflows || !queue) return 1;

    /* elevation */
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            float h = 0, amp = 800, freq = 1 / 256.0f;
            for (int o = 0; o < 6; o++, amp *= 0.45f, freq *= 2)
                h += amp * noise(x * freq, y * freq);
            z[y * n + x] = h;
        }

    /* steepest-descent direction; -1 marks an outlet or a pit */
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            int i = y * n + x;
            float best = 0;
            to[i] = -1;
            flow[i] = 1;
            if (x == 0 || y == 0 || x == n - 1 || y == n - 1) continue;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++) {
                    int j = i + dy * n + dx;
                    float slope = (z[i] - z[j]) * (dx && dy ? 0.7071f : 1);
                    if (slope > best) { best = slope; to[i] = j; }
                }
        }

    /* accumulate from the ridges down */
    int tail = 0;
    for (int i = 0; i < cells; i++)
        if (to[i] >= 0) inflows[to[i]]++;
    for (int i = 0; i < cells; i++)
        if (inflows[i] == 0) queue[tail++] = i;
    for (int head = 0; head < tail; head++) {
        int i = queue[head], j = to[i];
        if (j < 0) continue;
        flow[j] += flow[i];
        if (--inflows[j] == 0) queue[tail++] = j;
    }

    int rivers = 0, largest = 0;
    double sum = 0;
    for (int i = 0; i < cells; i++) {
        rivers += flow[i] > 500;
        if (flow[i] > largest) largest = flow[i];
        sum += sqrt(flow[i]);
    }
    printf("river cells %d\nlargest basin %d\nchecksum %.2f\n", rivers, largest, sum);
    free(z); free(to); free(flow); free(inflows); free(queue);
    return 0;
}
