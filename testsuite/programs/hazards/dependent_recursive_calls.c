/* Recursive calls that look like tasks, but depend on each other or fail their check. */
#include <stdio.h>
#include <stdlib.h>

#define N 600

typedef struct Node {
    struct Node *left, *right;
    unsigned value;
} Node;

static unsigned data[2 * N + 8];
static int best = 1 << 30;
static long memo[40];

/* The halves share their middle element. */
static void touching(unsigned *a, int lo, int hi) {
    if (hi - lo < 2) {
        a[hi] = a[hi] * 3 + a[lo];
        return;
    }
    touching(a, lo, (lo + hi) / 2);
    touching(a, (lo + hi) / 2, hi);
}

/* A leaf reads its left neighbour. */
static void prefix(unsigned *a, int lo, int hi) {
    if (hi - lo == 1) {
        a[lo] += 5 * a[lo - 1];
        return;
    }
    prefix(a, lo, (lo + hi) / 2);
    prefix(a, (lo + hi) / 2, hi);
}

/* Independent only if the arrays are apart, and the indices small. */
static void shift(unsigned *to, const unsigned *from, long lo, long hi) {
    if (hi - lo == 1) {
        to[lo] = from[lo] * 7 + 1;
        return;
    }
    shift(to, from, lo, lo + (hi - lo) / 2);
    shift(to, from, lo + (hi - lo) / 2, hi);
}

/* The subscript wraps. */
static void wrapping(unsigned *a, int lo, int hi) {
    if (hi - lo == 1) {
        a[(unsigned char)lo] = a[(unsigned char)lo] * 3 + lo;
        return;
    }
    wrapping(a, lo, (lo + hi) / 2);
    wrapping(a, (lo + hi) / 2, hi);
}

/* The scan has no sentinel within its own range. */
static void scanning(unsigned *a, int lo, int hi) {
    if (hi - lo == 1) {
        unsigned pivot = a[lo];
        int i = lo + 1;
        while (a[i] < pivot) i++;
        a[lo] = a[i] / 2 + i;
        return;
    }
    scanning(a, lo, (lo + hi) / 2);
    scanning(a, (lo + hi) / 2, hi);
}

/* The sentinel is overwritten before the scan. */
static void spoilt(unsigned *a, int lo, int hi) {
    if (hi - lo < 4) {
        unsigned pivot = a[hi - 1];
        int i = lo;
        a[lo + (hi - lo) / 2] = 0;
        while (a[i] < pivot) i++;
        a[lo] = a[i] / 2 + i;
        return;
    }
    spoilt(a, lo, (lo + hi) / 2);
    spoilt(a, (lo + hi) / 2, hi);
}

static void one_buffer(unsigned *a, unsigned *spare, int n) {
    if (n < 2) return;
    one_buffer(a, spare, n / 2);
    one_buffer(a + n / 2, spare, n - n / 2);
    for (int i = 0; i < n; i++) spare[i] += a[n - 1 - i];
    for (int i = 0; i < n; i++) a[i] = spare[i];
}

static int bound(unsigned state, int depth, int cost) {
    if (cost >= best) return 1;
    if (depth == 0) return best = cost, 1;
    int visited = 1;
    for (unsigned k = 1; k < 4; k++) visited += bound(state * 69069 + k, depth - 1, cost + (state * k >> 27));
    return visited;
}

static int alpha_beta(unsigned state, int depth, int alpha, int beta) {
    if (depth == 0) return (int)(state >> 24) - 128;
    for (unsigned k = 1; k < 4 && alpha < beta; k++) {
        int score = -alpha_beta(state * 2654435761u + k, depth - 1, -beta, -alpha);
        if (score > alpha) alpha = score;
    }
    return alpha;
}

/* The second call would never end. */
static int finds(int n) { return n == 0 || finds(n - 1) || finds(n + 1); }

static int ackermann(int m, int n) { return m == 0 ? n + 1 : n == 0 ? ackermann(m - 1, 1) : ackermann(m - 1, ackermann(m, n - 1)); }

static long remembered(int n) {
    if (n < 2 || memo[n]) return n < 2 ? n : memo[n];
    long first = remembered(n - 1);
    return memo[n] = first + remembered(n - 2);
}

/* Two links lead to each node. */
static void scramble(Node *node, unsigned salt) {
    if (!node) return;
    node->value = node->value * 31 + salt;
    scramble(node->left, salt * 2);
    scramble(node->right, salt * 2 + 1);
}

/* Each call reads what its caller has changed since the call before. */
static unsigned relay(const unsigned *from, int depth) {
    unsigned own = *from * 3 + 1;
    if (depth == 0) return own;
    unsigned first = relay(&own, depth - 1);
    own += 11;
    return first * 5 + relay(&own, depth - 1);
}

static unsigned serial, doubled, budget = 100;

/* Counts that are also read, scaled or tested. */
static unsigned numbered(int n) {
    if (n < 2) return ++serial;
    unsigned first = numbered(n - 1);
    return first * 3 + numbered(n - 2);
}

static void doubling(int n) {
    if (n > 1) doubling(n - 1), doubling(n - 2);
    doubled += n == 1 ? doubled : n;
}

static void limited(int n) {
    if (n < 2 || budget < 20) return;
    budget -= n;
    limited(n - 1), limited(n - 2);
}

static void hanoi(int n, char from, char to, char via) {
    if (n == 0) return;
    hanoi(n - 1, from, via, to);
    printf("%c%c ", from, to);
    hanoi(n - 1, via, to, from);
}

static void show(void) {
    static unsigned state = 1;
    unsigned hash = 0;
    for (int i = 0; i < 2 * N + 8; i++) hash = hash * 31 + data[i], data[i] = (state = state * 69069 + 1) >> 8;
    data[N] = -1;
    printf("%u\n", hash);
}

int main(void) {
    show();
    touching(data, 0, N), show();
    prefix(data, 1, N), show();
    shift(data + N, data, 0, N), show();
    shift(data + 1, data, 0, N), show();
    shift(data, data + 70, 0, N), show();
    shift(data + N + 1, data + N, -N, 0), show();
    wrapping(data, 0, N), show();
    scanning(data, 0, N), show();
    spoilt(data, 0, N), show();
    one_buffer(data, data + N, N), show();
    printf("%d\n", bound(7, 8, 0));
    printf("%d %d %d %d\n", best, alpha_beta(7, 7, -999, 999), finds(30), ackermann(2, 3));
    printf("%ld %u\n", remembered(39), relay(data, 9));
    Node chain[9] = { 0 };
    for (int i = 0; i < 8; i++) chain[i].left = chain[i].right = &chain[i + 1];
    scramble(chain, 1);
    printf("%u\n", chain[8].value);
    doubling(8), limited(12);
    printf("%u %u %u\n", numbered(10), doubled, budget);
    hanoi(5, 'a', 'b', 'c');
}
