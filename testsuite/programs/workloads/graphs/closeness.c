/*
 * Closeness and eccentricity of everyone in a small-world network, by a
 * breadth-first search from each vertex.
 *
 * Usage: closeness [vertices]
 */
#include <stdio.h>
#include <stdlib.h>

struct vertex {
	int degree, capacity;
	int *neighbours;
};

static struct vertex *graph;
static int nvertices;
static int *queue, *dist;

static void die(const char *what)
{
	perror(what);
	exit(1);
}

static void add_arc(int from, int to)
{
	struct vertex *v = &graph[from];

	if (v->degree == v->capacity) {
		v->capacity = v->capacity ? 2 * v->capacity : 4;
		v->neighbours = realloc(v->neighbours, v->capacity * sizeof(int));
		if (!v->neighbours)
			die("realloc");
	}
	v->neighbours[v->degree++] = to;
}

static void make_network(void)
{
	unsigned seed = 12345;
	int i, k;

	for (i = 0; i < nvertices; i++) {
		for (k = 1; k <= 3; k++) {
			int j = (i + k) % nvertices;

			seed = seed * 1103515245u + 12345u;
			if ((seed >> 16) % 10 == 0)
				j = (seed >> 4) % nvertices;
			add_arc(i, j);
			add_arc(j, i);
		}
	}
}

/* Fills dist, with -1 for what cannot be reached. */
static void bfs(int start)
{
	int head = 0, tail = 0, i;

	for (i = 0; i < nvertices; i++)
		dist[i] = -1;
	dist[start] = 0;
	queue[tail++] = start;
	while (head < tail) {
		int u = queue[head++];

		for (i = 0; i < graph[u].degree; i++) {
			int w = graph[u].neighbours[i];

			if (dist[w] < 0) {
				dist[w] = dist[u] + 1;
				queue[tail++] = w;
			}
		}
	}
}

int main(int argc, char *argv[])
{
	unsigned long hash = 0;
	long *farness;
	int *eccentricity;
	int s, v, diameter = 0, centre = 0;

	nvertices = argc > 1 ? atoi(argv[1]) : 4000;
	if (nvertices < 4) {
		fprintf(stderr, "usage: %s [vertices >= 4]\n", argv[0]);
		return 2;
	}
	graph = calloc(nvertices, sizeof(*graph));
	queue = malloc(nvertices * sizeof(*queue));
	dist = malloc(nvertices * sizeof(*dist));
	farness = calloc(nvertices, sizeof(*farness));
	eccentricity = calloc(nvertices, sizeof(*eccentricity));
	if (!graph || !queue || !dist || !farness || !eccentricity)
		die("malloc");
	make_network();

	for (s = 0; s < nvertices; s++) {
		bfs(s);
		for (v = 0; v < nvertices; v++) {
			if (dist[v] < 0)
				continue;
			farness[s] += dist[v];
			if (dist[v] > eccentricity[s])
				eccentricity[s] = dist[v];
		}
		if (eccentricity[s] > diameter)
			diameter = eccentricity[s];
	}

	for (v = 0; v < nvertices; v++) {
		if (farness[v] < farness[centre])
			centre = v;
		hash = hash * 1000003 + farness[v] * 64 + eccentricity[v];
	}
	printf("diameter %d, centre %d\n", diameter, centre);
	printf("hash %016lx\n", hash);

	for (v = 0; v < nvertices; v++)
		free(graph[v].neighbours);
	free(graph);
	free(queue);
	free(dist);
	free(farness);
	free(eccentricity);
	return 0;
}
