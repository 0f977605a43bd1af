// A binary search tree of files, built once. Each backup round ages the files,
// recomputes the subtree digests and sizes, and counts the stale ones.
// Usage: directory_tree [files]
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define ROUNDS 24

struct node {
    uint64_t key;
    uint64_t digest; // of the whole subtree
    long bytes, total_bytes;
    int age;
    struct node *left, *right;
};

static uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
    return x ^ (x >> 31);
}

static struct node *new_node(uint64_t key) {
    struct node *n = calloc(1, sizeof *n);
    if (!n) {
        perror("calloc");
        exit(EXIT_FAILURE);
    }
    n->key = key;
    n->bytes = (long)(mix(key) % 100000);
    return n;
}

static struct node *insert(struct node *root, uint64_t key) {
    if (!root) return new_node(key);
    if (key < root->key)
        root->left = insert(root->left, key);
    else if (key > root->key)
        root->right = insert(root->right, key);
    return root;
}

static void grow_older(struct node *n, int round) {
    if (!n) return;
    if (mix(n->key + round) % 8 == 0) {
        n->age = 0;
        n->bytes += 512;
    } else {
        n->age++;
    }
    grow_older(n->left, round);
    grow_older(n->right, round);
}

static uint64_t update_digest(struct node *n) {
    if (!n) return 0;
    uint64_t l = update_digest(n->left);
    uint64_t r = update_digest(n->right);
    uint64_t h = n->key ^ (uint64_t)n->bytes;
    for (int i = 0; i < 8; i++) h = mix(h + l) ^ mix(h - r);
    n->total_bytes = n->bytes;
    if (n->left) n->total_bytes += n->left->total_bytes;
    if (n->right) n->total_bytes += n->right->total_bytes;
    return n->digest = h;
}

static long count_stale(const struct node *n, int limit) {
    if (!n) return 0;
    return (n->age > limit) + count_stale(n->left, limit) + count_stale(n->right, limit);
}

static int height(const struct node *n) {
    if (!n) return 0;
    int l = height(n->left), r = height(n->right);
    return 1 + (l > r ? l : r);
}

static void destroy(struct node *n) {
    if (!n) return;
    destroy(n->left);
    destroy(n->right);
    free(n);
}

int main(int argc, char **argv) {
    long files = argc > 1 ? atol(argv[1]) : 70000;
    if (files < 1) {
        fprintf(stderr, "usage: %s [files]\n", argv[0]);
        return 2;
    }
    struct node *root = NULL;
    for (long i = 1; i <= files; i++) root = insert(root, mix(i * UINT64_C(0x9e3779b97f4a7c15)));

    uint64_t hash = 0;
    for (int round = 0; round < ROUNDS; round++) {
        grow_older(root, round);
        hash = mix(hash ^ update_digest(root));
        hash = mix(hash + count_stale(root, 5));
    }
    printf("height %d, %ld bytes\n", height(root), root->total_bytes);
    printf("hash %016" PRIx64 "\n", hash);
    destroy(root);
    return 0;
}
