/* Recursions that write nothing shared: on numbers, over trees, and in searches. All of these become tasks. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Node {
    struct Node *left, *right;
    double weight;
} Node;

typedef struct { int least, most; } Span;

static long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

static long queens(unsigned all, unsigned columns, unsigned left, unsigned right) {
    if (columns == all) return 1;
    long count = 0;
    for (unsigned open = all & ~(columns | left | right); open; open &= open - 1) {
        unsigned bit = open & -open;
        count += queens(all, columns | bit, (left | bit) << 1, (right | bit) >> 1);
    }
    return count;
}

/* The outermost call may make more calls than a fork holds. */
static long partitions(int n, int most) {
    long count = n == 0;
    for (int part = 1; part <= most && part <= n; part++)
        count += partitions(n - part, part < 3 ? part : 2);
    return count;
}

static int knapsack(const int *sizes, int n, int room) {
    if (n == 0) return 0;
    if (sizes[n - 1] > room) return knapsack(sizes, n - 1, room);
    int with = sizes[n - 1] % 7 + knapsack(sizes, n - 1, room - sizes[n - 1]);
    int without = knapsack(sizes, n - 1, room);
    return with > without ? with : without;
}

static struct { int target; long found; unsigned visited; } search = { 90 };

static void subsets(const int *sizes, int n, int sum) {
    search.visited++;
    if (sum == search.target) search.found += n + 1;
    for (int i = 0; i < n && sum < search.target; i++) subsets(sizes, i, sum + sizes[i]);
}

static int walks(int x, int y, int *ends) {
    if (x == 0 || y == 0) return *ends -= x, 1;
    int down = walks(x, y - 1, ends);
    return down + walks(x - 1, y, ends);
}

static int negamax(unsigned position, int depth) {
    if (depth == 0) return (int)(position >> 20) - 2048;
    int best = -10000;
    for (unsigned move = 0; move < 2 + position % 4; move++) {
        int score = -negamax(position * 2654435761u + move * 97, depth - 1);
        if (score > best) best = score;
    }
    return best;
}

static double pairwise(const float *a, size_t n) { return n == 1 ? *a : pairwise(a, n / 2) + pairwise(a + n / 2, n - n / 2); }

static Span span(const int *a, int lo, int hi) {
    if (lo == hi) return (Span){ a[lo], a[lo] };
    Span x = span(a, lo, (lo + hi) / 2), y = span(a, (lo + hi) / 2 + 1, hi);
    return (Span){ x.least < y.least ? x.least : y.least, x.most > y.most ? x.most : y.most };
}

/* Some leaves set errno to EDOM and others to ERANGE. */
static double integrate(double (*f)(double), double a, double b, int depth) {
    double middle = (a + b) / 2;
    if (depth == 0) return fmax(-9, fmin(9, f(sin(middle * 40) * 900))) * (b - a);
    double left = integrate(f, a, middle, depth - 1);
    return left + integrate(f, middle, b, depth - 1);
}

static double wild(double x) { return x < 0 ? log(x) : exp(x); }

static Node *grow(unsigned seed, int size) {
    if (size == 0) return NULL;
    Node *node = malloc(sizeof *node);
    int left = (seed >> 8) % size;
    node->weight = 1.0 / (1 + seed % 1000);
    node->left = grow(seed * 69069 + 1, left);
    node->right = grow(seed * 1664525 + 7, size - 1 - left);
    return node;
}

static double weigh(const Node *node) {
    double sum = node->weight;
    if (node->left) sum += weigh(node->left);
    if (node->right) sum += weigh(node->right);
    return sum;
}

static int height(const Node *node) {
    if (!node) return 0;
    int left = height(node->left), right = height(node->right);
    return 1 + (left > right ? left : right);
}

int main(void) {
    int sizes[16];
    float samples[1000];
    for (int i = 0; i < 16; i++) sizes[i] = 5 + i * 37 % 23;
    for (int i = 0; i < 1000; i++) samples[i] = 1.0f / (i + 1);
    for (int n = 0; n < 23; n += 2) printf("%ld\n", fib(n));
    printf("%ld\n", fib(17));
    printf("%ld %ld %ld\n", queens(255, 0, 0, 0), partitions(15, 15), partitions(90, 80));
    printf("%d %d %a\n", knapsack(sizes, 16, 70), negamax(12345, 6), pairwise(samples, 1000));
    int ends = 5;
    subsets(sizes, 16, 0);
    printf("%ld %u %d\n", search.found, search.visited, walks(8, 7, &ends));
    printf("%d\n", ends);
    Span found = span(sizes, 1, 14);
    printf("%d %d\n", found.least, found.most);
    for (int end = 1; end < 6; end++) {
        errno = 0;
        double area = integrate(end % 2 ? wild : exp, 0, end, 8);
        printf("%a %d\n", area, errno);
    }
    Node *tree = grow(99, 5000);
    printf("%a %d\n", weigh(tree), height(tree));
}
