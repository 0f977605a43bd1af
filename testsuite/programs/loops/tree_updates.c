/* Walks that write the nodes of a tree. The same walks then meet links that make no tree. */
#include <stdio.h>
#include <stdlib.h>

struct node { struct node *parent, *left, *right; unsigned key, depth, size; double mean; };
struct cell { unsigned mass, is_leaf, spin[3]; struct cell *kids[4]; };

static unsigned state = 1;
static unsigned next(void) { return (state = state * 1103515245 + 12345) >> 8; }

static struct node *grow(struct node *parent, int count) {
    if (count == 0) return NULL;
    struct node *n = calloc(1, sizeof *n);
    int left = next() % count;
    n->parent = parent, n->key = next();
    n->left = grow(n, left);
    n->right = grow(n, count - 1 - left);
    return n;
}

static void before(struct node *n, unsigned salt) {
    if (!n) return;
    n->key = n->key * 3 + salt;
    before(n->left, salt + n->key);
    before(n->right, salt + 1);
}

static void between(struct node *n, unsigned salt) {
    if (!n) return;
    between(n->left, salt * 5);
    n->key = n->key * 7 + salt;
    between(n->right, salt * 3);
}

static void gather(struct node *n) {
    n->size = 1, n->mean = n->key;
    if (n->left) gather(n->left);
    if (n->right) gather(n->right);
    if (n->left) n->size += n->left->size, n->mean += n->left->mean / 3;
    if (n->right) n->size += n->right->size, n->mean += n->right->mean / 7;
}

static void hand_down(struct node *n) {
    if (!n) return;
    if (n->left) n->left->depth += n->depth + 1;
    if (n->right) n->right->depth = n->depth * 2 + 1;
    hand_down(n->left);
    hand_down(n->right);
}

static void twice(struct node *n, int levels) {
    if (!n || levels == 0) return;
    n->key = n->key * 5 + levels;
    twice(n->left, levels - 1);
    twice(n->key & 64 ? n->left : n->right, levels / 2);
}

static void same_link(struct node *n, int levels) {
    if (!n || levels == 0) return;
    n->key = n->key * 5 + levels;
    same_link(n->left, levels - 1);
    same_link(n->left, levels / 2);
}

static void upwards(struct node *n) {
    if (!n) return;
    if (n->parent) n->parent->key = n->parent->key * 3 + n->key;
    upwards(n->left);
    upwards(n->right);
}

static void sideways(struct node *n) {
    if (!n) return;
    sideways(n->left);
    if (n->left && n->right) n->right->key += n->left->key;
    sideways(n->right);
    n->key *= 3;
}

static void mirror(struct node *n) {
    if (!n) return;
    struct node *left = n->left;
    n->left = n->right, n->right = left;
    mirror(n->left);
    mirror(n->right);
}

static unsigned digest(const struct node *n) {
    if (!n) return 0;
    return digest(n->left) * 31 + digest(n->right) * 17 + n->key + n->depth + n->size + (unsigned long)n->mean;
}

static struct cell *divide(int levels, struct cell *unused) {
    struct cell *c = calloc(1, sizeof *c);
    c->mass = next(), c->is_leaf = levels == 0;
    for (int i = 0; i < 4; i++) c->kids[i] = c->is_leaf ? unused : next() % 4 ? divide(levels - 1, unused) : NULL;
    return c;
}

static unsigned weigh(struct cell *c) {
    if (!c) return 0;
    c->spin[c->mass % 3] += c->mass;
    if (c->is_leaf) return c->mass += c->spin[1];
    unsigned sum = 0;
    for (int i = 0; i < 4; i++) sum = sum * 3 + weigh(c->kids[i]);
    return c->mass = sum;
}

static struct node *edge(struct node *n, int to_left) {
    while (to_left ? n->left : n->right) n = to_left ? n->left : n->right;
    return n;
}

int main(void) {
    struct node *root = grow(NULL, 3000);
    for (int round = 0; round < 4; round++) {
        /* From here on, two links lead to one node. */
        if (round == 2) edge(root, 1)->left = edge(root, 0)->right = grow(NULL, 200);
        before(root, round), between(root, round), gather(root), hand_down(root);
        twice(root, 9), same_link(root, 9), upwards(root), sideways(root), mirror(root);
        printf("%u %.17g\n", digest(root), root->mean);
    }
    /* No walk follows the links of a leaf. */
    struct cell *unused[] = { NULL, (struct cell *)64, divide(0, NULL) };
    for (int i = 0; i < 3; i++) {
        struct cell *top = divide(5, unused[i]);
        unsigned first = weigh(top);
        printf("%u %u\n", first, weigh(top));
    }
}
