/* Orders factory jobs with a genetic algorithm to minimise the makespan.
 * Usage: flow_shop_ga [size]   (generations) */
#include <stdio.h>
#include <stdlib.h>

#define JOBS 60
#define MACHINES 20
#define POP 256

struct plan {
    int order[JOBS];
    int makespan;
};

static int minutes[JOBS][MACHINES];
static struct plan pool[2][POP];

static int rnd(int n)
{
    static unsigned long long s = 2024;
    s = s * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)((s >> 33) % n);
}

static void evaluate(struct plan *p)
{
    int done[MACHINES] = {0};
    for (int j = 0; j < JOBS; j++) {
        int t = 0;
        for (int m = 0; m < MACHINES; m++) {
            if (done[m] > t) t = done[m];
            t += minutes[p->order[j]][m];
            done[m] = t;
        }
    }
    p->makespan = done[MACHINES - 1];
}

static const struct plan *tournament(const struct plan *pop)
{
    const struct plan *a = &pop[rnd(POP)];
    const struct plan *b = &pop[rnd(POP)];
    return a->makespan <= b->makespan ? a : b;
}

static void mutate(struct plan *p)
{
    int a = rnd(JOBS), b = rnd(JOBS), t = p->order[a];
    p->order[a] = p->order[b];
    p->order[b] = t;
}

static void breed(const struct plan *pop, struct plan *kid)
{
    const struct plan *mum = tournament(pop), *dad = tournament(pop);
    char used[JOBS] = {0};
    int cut = rnd(JOBS), k;
    for (k = 0; k < cut; k++) {
        kid->order[k] = mum->order[k];
        used[kid->order[k]] = 1;
    }
    for (int j = 0; j < JOBS; j++)
        if (!used[dad->order[j]]) kid->order[k++] = dad->order[j];
    if (rnd(100) < 40) mutate(kid);
}

int main(int argc, char **argv)
{
    int generations = argc > 1 ? atoi(argv[1]) : 1200;
    struct plan *cur = pool[0], *next = pool[1];
    long checksum = 0;
    if (generations < 1) return 1;

    for (int j = 0; j < JOBS; j++)
        for (int m = 0; m < MACHINES; m++) minutes[j][m] = 1 + rnd(99);
    for (int i = 0; i < POP; i++) {
        for (int j = 0; j < JOBS; j++) cur[i].order[j] = j;
        for (int j = 0; j < 2 * JOBS; j++) mutate(&cur[i]);
    }
    for (int g = 0; g < generations; g++) {
        int best = 0;
        for (int i = 0; i < POP; i++) evaluate(&cur[i]);
        for (int i = 1; i < POP; i++)
            if (cur[i].makespan < cur[best].makespan) best = i;
        checksum += cur[best].makespan;
        next[0] = cur[best];
        for (int i = 1; i < POP; i++) breed(cur, &next[i]);
        struct plan *t = cur;
        cur = next;
        next = t;
    }
    printf("best makespan %d\nchecksum %ld\n", cur[0].makespan, checksum);
    return 0;
}
