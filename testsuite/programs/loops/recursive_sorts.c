/* Divide and conquer over arrays, written in many ways. All of these become tasks. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 3000

static void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }

static void lomuto(int a[], int low, int high) {
    if (low < high) {
        int pivot = a[high], i = low - 1;
        for (int j = low; j <= high - 1; j++)
            if (a[j] < pivot) swap(&a[++i], &a[j]);
        swap(&a[i + 1], &a[high]);
        lomuto(a, low, i);
        lomuto(a, i + 2, high);
    }
}

static void hoare(int *a, int lo, int hi) {
    int i = lo, j = hi, pivot = a[lo + (hi - lo) / 2];
    while (i <= j) {
        while (a[i] < pivot) i++;
        while (a[j] > pivot) j--;
        if (i <= j) swap(&a[i++], &a[j--]);
    }
    if (lo < j) hoare(a, lo, j);
    if (i < hi) hoare(a, i, hi);
}

static int split(int *a, int lo, int hi) {
    int pivot = a[lo], i = lo - 1, j = hi + 1;
    for (;;) {
        do i++; while (a[i] < pivot);
        do j--; while (a[j] > pivot);
        if (i >= j) return j;
        swap(a + i, a + j);
    }
}

static void textbook(int *a, int lo, int hi) {
    if (lo >= hi) return;
    int p = split(a, lo, hi);
    textbook(a, lo, p);
    textbook(a, p + 1, hi);
}

static void by_length(int *a, size_t n) {
    if (n < 2) return;
    int pivot = a[n / 2];
    size_t i, j;
    for (i = 0, j = n - 1;; i++, j--) {
        while (a[i] < pivot) i++;
        while (pivot < a[j]) j--;
        if (i >= j) break;
        swap(a + i, a + j);
    }
    by_length(a, i);
    by_length(a + i, n - i);
}

static void smaller_first(int *a, long lo, long hi) {
    while (lo < hi) {
        long last = lo;
        swap(a + lo, a + (lo + hi) / 2);
        for (long k = lo + 1; k <= hi; k++)
            if (a[k] < a[lo]) swap(a + ++last, a + k);
        swap(a + lo, a + last);
        if (last - lo < hi - last) {
            smaller_first(a, lo, last - 1);
            lo = last + 1;
        } else {
            smaller_first(a, last + 1, hi);
            hi = last - 1;
        }
    }
}

static void merge_halves(int a[], int l, int m, int r) {
    int n1 = m - l + 1, n2 = r - m, i, j, k;
    int left[n1], right[n2];
    for (i = 0; i < n1; i++) left[i] = a[l + i];
    for (j = 0; j < n2; j++) right[j] = a[m + 1 + j];
    for (i = j = 0, k = l; i < n1 && j < n2; k++) a[k] = left[i] <= right[j] ? left[i++] : right[j++];
    while (i < n1) a[k++] = left[i++];
    while (j < n2) a[k++] = right[j++];
}

static void with_arrays(int a[], int l, int r) {
    if (l >= r) return;
    int m = (l + r) / 2;
    with_arrays(a, l, m);
    with_arrays(a, m + 1, r);
    merge_halves(a, l, m, r);
}

static void with_malloc(int *a, unsigned n) {
    if (n < 2) return;
    unsigned half = n / 2;
    with_malloc(a, half);
    with_malloc(a + half, n - half);
    int *merged = malloc(n * sizeof *merged);
    if (!merged) abort();
    for (unsigned i = 0, j = half, k = 0; k < n; k++)
        merged[k] = j == n ? a[i++] : i == half ? a[j++] : a[j] < a[i] ? a[j++] : a[i++];
    memcpy(a, merged, n * sizeof *a);
    free(merged);
}

static void ping_pong(int *from, int *to, int begin, int end) {
    if (end - begin < 2) return;
    int middle = (begin + end) / 2, i = begin, j = middle;
    ping_pong(to, from, begin, middle);
    ping_pong(to, from, middle, end);
    for (int k = begin; k < end; k++)
        if (i < middle && (j >= end || from[i] <= from[j])) to[k] = from[i++];
        else to[k] = from[j++];
}

static int *keys, spare[N];

static long inversions(int lo, int hi) {
    if (hi - lo < 2) return 0;
    int mid = lo + (hi - lo) / 2;
    long count = inversions(lo, mid);
    count += inversions(mid, hi);
    int *p = keys + lo, *q = keys + mid, *out = spare + lo;
    while (p < keys + mid && q < keys + hi)
        if (*q < *p) count += keys + mid - p, *out++ = *q++;
        else *out++ = *p++;
    while (p < keys + mid) *out++ = *p++;
    while (q < keys + hi) *out++ = *q++;
    for (int i = lo; i < hi; i++) keys[i] = spare[i];
    return count;
}

static void fft(double complex *out, const double complex *in, int n, int stride) {
    if (n == 1) {
        *out = *in;
        return;
    }
    fft(out, in, n / 2, 2 * stride);
    fft(out + n / 2, in + stride, n / 2, 2 * stride);
    for (int k = 0; k < n / 2; k++) {
        double complex even = out[k], odd = cexp(-2 * M_PI * I * k / n) * out[k + n / 2];
        out[k] = even + odd;
        out[k + n / 2] = even - odd;
    }
}

static void extremes(const int *a, int n, int *least, int *most) {
    if (n == 1) {
        *least = *most = *a;
        return;
    }
    int low, high;
    extremes(a, n / 2, least, most);
    extremes(a + n / 2, n - n / 2, &low, &high);
    if (low < *least) *least = low;
    if (high > *most) *most = high;
}

static int *filled(int *a, int spread) {
    static unsigned state = 1;
    for (int i = 0; i < N; i++) a[i] = (state = state * 1664525 + 1013904223) / 256 % spread;
    return a;
}

static void show(const int *a) {
    unsigned hash = 0;
    for (int i = 0; i < N; i++) hash = hash * 31 + a[i];
    printf("%u\n", hash);
}

int main(void) {
    int *a = malloc(N * sizeof *a), *b = malloc(N * sizeof *b);
    for (int spread = 3; spread < 1000000; spread *= 300) {
        lomuto(filled(a, spread), 0, N - 1), show(a);
        hoare(filled(a, spread), 0, N - 1), show(a);
        textbook(filled(a, spread), 0, N - 1), show(a);
        by_length(filled(a, spread), N), show(a);
        smaller_first(filled(a, spread), 0, N - 1), show(a);
        with_arrays(filled(a, spread), 0, N - 1), show(a);
        with_malloc(filled(a, spread), N), show(a);
        memcpy(b, filled(a, spread), N * sizeof *a);
        ping_pong(b, a, 0, N), show(a);
        keys = filled(a, spread);
        printf("%ld\n", inversions(0, N)), show(a);
        int least, most;
        extremes(filled(a, spread), N, &least, &most);
        printf("%d %d\n", least, most);
    }
    static double complex in[512], out[512];
    for (int i = 0; i < 512; i++) in[i] = a[i] + I * b[i];
    fft(out, in, 512, 1);
    for (int i = 0; i < 512; i += 37) printf("%a %a\n", creal(out[i]), cimag(out[i]));
}
