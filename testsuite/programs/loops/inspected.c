/* Index arrays, slices and tables of rows: apart, or meeting at the first, a middle or the last iteration. */
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) static void

enum { COUNT = 120, WIDTH = 6, CELLS = COUNT * WIDTH };
static double cells[CELLS + WIDTH];
static int order[COUNT], starts[COUNT + 1], lengths[COUNT];
static double *rows[COUNT], *sources[COUNT];
static volatile int count = COUNT, width = WIDTH;

KERNEL scatter(int n) {
    for (int i = 0; i < n; i++) cells[order[i]] = cells[order[i]] / 3 + i;
}

KERNEL scatter_some(int n) {
    for (int i = 0; i < n; i++)
        if (order[i] % 7 != 3) cells[order[i] * 2 + 1] += 1.0 / (i + 1);
}

KERNEL scatter_rows(int n, int stride, int m) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) cells[order[i] * stride + j] = cells[order[i] * stride + j] / 2 + i - j;
}

KERNEL slices(int n) {
    for (int i = 0; i < n; i++)
        for (int k = starts[i]; k < starts[i + 1]; k++) cells[k] = cells[k] / 2 + i;
}

KERNEL jagged(int n) {
    for (int i = 0; i < n; i++) {
        double sum = i;
        for (int j = 0; j < lengths[i]; j++) rows[i][j] = sum = sum / 2 + rows[i][j];
    }
}

KERNEL from_rows(int n, int m) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) rows[i][j] = sources[i][j] / 2 + i;
}

/* The loop changes its own index array, so a look ahead proves nothing. */
KERNEL reorders(int n) {
    for (int i = 0; i < n; i++) order[order[i]] = (order[i] + i) % n;
}

static void reset(int step) {
    for (int i = 0; i < COUNT; i++) {
        order[i] = i * step % COUNT;
        lengths[i] = i % 4 ? i % WIDTH + 1 : 0;
        starts[i + 1] = starts[i] + lengths[i];
        rows[i] = cells + order[i] * WIDTH;
        sources[i] = rows[i] + WIDTH / 2;
    }
}

static void run_all(void) {
    scatter(count);
    scatter_some(count);
    scatter_rows(count, width, width);
    slices(count);
    jagged(count);
    from_rows(count, width / 2);
    double hash = 0;
    for (int i = 0; i < CELLS; i++) hash += cells[i] * (i % 13 + 1);
    printf("%a\n", hash);
}

int main(void) {
    const int places[] = {1, COUNT / 2 + 1, COUNT - 1};
    for (int step = 1; step < 50; step += 48) {
        for (int k = 0; k < 3; k++) {
            int at = places[k], other = k ? 2 : COUNT - 2;
            reset(step), run_all();
            order[at] = order[other], rows[at] = rows[other] + 1, starts[at] = k ? 0 : 40;
            run_all();
        }
    }
    reset(7);
    scatter_rows(count, width - 1, width);
    from_rows(count, width);
    reorders(count);
    for (int again = 0; again < 5; again++) run_all();
}
