/* Particles in a periodic box that repel each other through a density grid:
 * deposit, smooth, push.
 * Usage: particles [count] [-v] [-t]
 *   -v  log each step, and each particle that is slowed down
 *   -t  time the phases */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define GRID 128
#define STEPS 40
#define SPEED_LIMIT 1.5

struct options {
    int verbose;
    int timing;
};

struct particle {
    double x, y, vx, vy;
    int charge;
};

struct world {
    struct options opt;
    struct particle *particles;
    int count;
    int density[GRID][GRID];
    double pressure[GRID][GRID];
    double seconds[3];
};

static void log_line(const struct world *w, const char *format, ...)
{
    if (!w->opt.verbose)
        return;
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
}

static int wrap(int i)
{
    return (i + GRID) % GRID;
}

static void deposit(struct world *w)
{
    memset(w->density, 0, sizeof w->density);
    for (int i = 0; i < w->count; i++) {
        const struct particle *p = &w->particles[i];
        int cx = (int)p->x, cy = (int)p->y;
        int fx = (int)(16 * (p->x - cx)), fy = (int)(16 * (p->y - cy));
        w->density[wrap(cy)][wrap(cx)] += p->charge * (16 - fx) * (16 - fy);
        w->density[wrap(cy)][wrap(cx + 1)] += p->charge * fx * (16 - fy);
        w->density[wrap(cy + 1)][wrap(cx)] += p->charge * (16 - fx) * fy;
        w->density[wrap(cy + 1)][wrap(cx + 1)] += p->charge * fx * fy;
    }
}

static void smooth(struct world *w)
{
    double norm = (double)GRID * GRID / (256.0 * 25 * w->count);
    for (int y = 0; y < GRID; y++) {
        for (int x = 0; x < GRID; x++) {
            long sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    sum += w->density[wrap(y + dy)][wrap(x + dx)];
            w->pressure[y][x] = sum * norm;
        }
    }
}

static void push_one(struct world *w, int i, double dt)
{
    struct particle *p = &w->particles[i];
    int cx = (int)p->x, cy = (int)p->y;
    p->vx += dt * p->charge * (w->pressure[wrap(cy)][wrap(cx - 1)] - w->pressure[wrap(cy)][wrap(cx + 1)]);
    p->vy += dt * p->charge * (w->pressure[wrap(cy - 1)][wrap(cx)] - w->pressure[wrap(cy + 1)][wrap(cx)]);

    double speed = sqrt(p->vx * p->vx + p->vy * p->vy);
    if (speed > SPEED_LIMIT) {
        log_line(w, "  particle %d slowed from %.3f", i, speed);
        p->vx *= SPEED_LIMIT / speed;
        p->vy *= SPEED_LIMIT / speed;
    }
    p->x += dt * p->vx;
    p->y += dt * p->vy;
    p->x -= GRID * floor(p->x / GRID);
    p->y -= GRID * floor(p->y / GRID);
}

static void push(struct world *w)
{
    for (int i = 0; i < w->count; i++)
        push_one(w, i, 0.5);
}

static void lap(struct world *w, int phase, clock_t *since)
{
    if (w->opt.timing) {
        clock_t now = clock();
        w->seconds[phase] += (double)(now - *since) / CLOCKS_PER_SEC;
        *since = now;
    }
}

int main(int argc, char **argv)
{
    static struct world world;
    struct world *w = &world;
    w->count = 240000;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "-v") == 0)
            w->opt.verbose = 1;
        else if (strcmp(argv[i], "-t") == 0)
            w->opt.timing = 1;
        else
            w->count = atoi(argv[i]);
    }
    if (w->count < 1 || w->count > 50000000) {
        fprintf(stderr, "usage: %s [count] [-v] [-t]\n", argv[0]);
        return 2;
    }
    w->particles = calloc(w->count, sizeof(struct particle));
    if (!w->particles) {
        perror("calloc");
        return 1;
    }
    /* A sunflower spiral in the middle of the box. */
    for (int i = 0; i < w->count; i++) {
        double r = 0.3 * GRID * sqrt((i + 0.5) / w->count), angle = 2.399963229728653 * i;
        w->particles[i].x = GRID / 2 + r * cos(angle);
        w->particles[i].y = GRID / 2 + r * sin(angle);
        w->particles[i].charge = 1 + i % 3;
    }

    clock_t since = w->opt.timing ? clock() : 0;
    for (int step = 0; step < STEPS; step++) {
        log_line(w, "step %d", step);
        deposit(w);
        lap(w, 0, &since);
        smooth(w);
        lap(w, 1, &since);
        push(w);
        lap(w, 2, &since);
    }
    if (w->opt.timing)
        fprintf(stderr, "deposit %.2f s, smooth %.2f s, push %.2f s\n", w->seconds[0], w->seconds[1], w->seconds[2]);

    unsigned long long hash = 1469598103934665603ULL;
    for (int y = 0; y < GRID; y++)
        for (int x = 0; x < GRID; x++)
            hash = (hash ^ (unsigned)w->density[y][x]) * 1099511628211ULL;
    printf("first particle at %.17g %.17g\n", w->particles[0].x, w->particles[0].y);
    printf("hash %016llx\n", hash);
    free(w->particles);
    return 0;
}
