/* Sorts account records by balance with a median-of-three quicksort, then
 * reports the quartiles.
 * Usage: quicksort [records] */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define SMALL 12

typedef struct {
    int32_t balance;
    uint32_t id;
} Account;

static int before(const Account *a, const Account *b)
{
    if (a->balance != b->balance)
        return a->balance < b->balance;
    return a->id < b->id;
}

static void swap(Account *a, Account *b)
{
    Account t = *a;
    *a = *b;
    *b = t;
}

static void insertion_sort(Account *v, long lo, long hi)
{
    for (long i = lo + 1; i <= hi; i++) {
        Account key = v[i];
        long j = i - 1;
        while (j >= lo && before(&key, &v[j])) {
            v[j + 1] = v[j];
            j--;
        }
        v[j + 1] = key;
    }
}

static long partition(Account *v, long lo, long hi)
{
    long mid = lo + (hi - lo) / 2;
    if (before(&v[mid], &v[lo]))
        swap(&v[mid], &v[lo]);
    if (before(&v[hi], &v[lo]))
        swap(&v[hi], &v[lo]);
    if (before(&v[mid], &v[hi]))
        swap(&v[mid], &v[hi]);

    long store = lo;
    for (long i = lo; i < hi; i++)
        if (before(&v[i], &v[hi]))
            swap(&v[i], &v[store++]);
    swap(&v[store], &v[hi]);
    return store;
}

static void quicksort(Account *v, long lo, long hi)
{
    if (hi - lo < SMALL) {
        insertion_sort(v, lo, hi);
        return;
    }
    long p = partition(v, lo, hi);
    quicksort(v, lo, p - 1);
    quicksort(v, p + 1, hi);
}

int main(int argc, char **argv)
{
    long n = argc > 1 ? atol(argv[1]) : 3000000;
    if (n < 1) {
        fprintf(stderr, "usage: %s [records]\n", argv[0]);
        return 2;
    }
    Account *accounts = malloc(n * sizeof(Account));
    if (accounts == NULL) {
        fprintf(stderr, "out of memory\n");
        return 1;
    }
    uint32_t seed = 2463534242u;
    for (long i = 0; i < n; i++) {
        seed ^= seed << 13;
        seed ^= seed >> 17;
        seed ^= seed << 5;
        accounts[i].balance = (int32_t)(seed % 20000000) - 5000000;
        accounts[i].id = (uint32_t)i;
    }

    quicksort(accounts, 0, n - 1);

    uint64_t hash = 5381;
    for (long i = 0; i < n; i++) {
        if (i > 0 && before(&accounts[i], &accounts[i - 1])) {
            fprintf(stderr, "not sorted at %ld\n", i);
            return 1;
        }
        hash = hash * 33 + accounts[i].id;
    }
    printf("quartiles %d %d %d\n", accounts[n / 4].balance, accounts[n / 2].balance, accounts[3 * n / 4].balance);
    printf("hash %016llx\n", (unsigned long long)hash);
    free(accounts);
    return 0;
}
