/* PageRank of a random web whose links favour a few pages. The incoming links
 * are kept in CSR form.
 * Usage: pagerank [pages] */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINKS_PER_PAGE 10
#define DAMPING 0.85
#define MAX_ITERATIONS 100

typedef struct {
    int from, to;
} Link;

typedef struct {
    int pages;
    int *first_in; /* pages + 1 offsets into source */
    int *source;
    int *out_degree;
} Web;

static uint64_t rng_state = 88172645463325252ULL;

static double uniform(void)
{
    rng_state = rng_state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (rng_state >> 11) / 9007199254740992.0;
}

static void *allocate(size_t count, size_t size)
{
    void *p = calloc(count, size);
    if (p == NULL) {
        fputs("pagerank: out of memory\n", stderr);
        exit(1);
    }
    return p;
}

static Web *web_from_links(const Link *links, int count, int pages)
{
    Web *web = allocate(1, sizeof *web);
    web->pages = pages;
    web->first_in = allocate(pages + 1, sizeof(int));
    web->source = allocate(count, sizeof(int));
    web->out_degree = allocate(pages, sizeof(int));

    for (int e = 0; e < count; e++) {
        web->out_degree[links[e].from]++;
        web->first_in[links[e].to + 1]++;
    }
    for (int p = 0; p < pages; p++)
        web->first_in[p + 1] += web->first_in[p];

    int *next = allocate(pages, sizeof(int));
    memcpy(next, web->first_in, pages * sizeof(int));
    for (int e = 0; e < count; e++)
        web->source[next[links[e].to]++] = links[e].from;
    free(next);
    return web;
}

static double *pagerank(const Web *web, int *iterations)
{
    int n = web->pages;
    double *rank = allocate(n, sizeof(double));
    double *fresh = allocate(n, sizeof(double));
    double *share = allocate(n, sizeof(double));
    for (int p = 0; p < n; p++)
        rank[p] = 1.0 / n;

    double change = 1.0;
    for (*iterations = 0; *iterations < MAX_ITERATIONS && change > 1e-15; ++*iterations) {
        double dangling = 0.0;
        for (int p = 0; p < n; p++) {
            if (web->out_degree[p] == 0)
                dangling += rank[p];
            else
                share[p] = rank[p] / web->out_degree[p];
        }

        change = 0.0;
        for (int p = 0; p < n; p++) {
            double incoming = dangling / n;
            for (int e = web->first_in[p]; e < web->first_in[p + 1]; e++)
                incoming += share[web->source[e]];
            fresh[p] = (1.0 - DAMPING) / n + DAMPING * incoming;
            change += fabs(fresh[p] - rank[p]);
        }

        double *t = rank;
        rank = fresh;
        fresh = t;
    }
    free(fresh);
    free(share);
    return rank;
}

int main(int argc, char **argv)
{
    int pages = argc > 1 ? atoi(argv[1]) : 280000;
    if (pages < 2 || pages > 100000000) {
        fprintf(stderr, "usage: %s [pages >= 2]\n", argv[0]);
        return 2;
    }
    int count = pages * LINKS_PER_PAGE;
    Link *links = allocate(count, sizeof *links);
    for (int e = 0; e < count; e++) {
        links[e].from = (int)(uniform() * pages);
        double u = uniform();
        links[e].to = (int)(u * u * pages);
    }
    Web *web = web_from_links(links, count, pages);
    free(links);

    int iterations, best = 0;
    double *rank = pagerank(web, &iterations);

    uint64_t hash = 14695981039346656037ULL;
    for (int p = 0; p < pages; p++) {
        uint64_t bits;
        memcpy(&bits, &rank[p], sizeof bits);
        hash = (hash ^ bits ^ bits >> 32) * 1099511628211ULL;
        if (rank[p] > rank[best])
            best = p;
    }
    printf("%d iterations, page %d leads with %.17g\n", iterations, best, rank[best]);
    printf("hash %016llx\n", (unsigned long long)hash);
    free(rank);
    free(web->first_in);
    free(web->source);
    free(web->out_degree);
    free(web);
    return 0;
}
