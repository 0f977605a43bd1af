/* The most multiplications and additions that all cores can do in their widest vectors, without FMA. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <time.h>

/* Each chain is a register, and they hide the latency. */
#if defined __AVX512F__
enum { BYTES = 64, CHAINS = 12 };
#elif defined __AVX__
enum { BYTES = 32, CHAINS = 7 };
#else
enum { BYTES = 16, CHAINS = 7 };
#endif
enum { STEPS = 20000000 };

typedef double Vector __attribute__((vector_size(BYTES)));

double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void *spin(void *unused) {
    Vector one = (Vector){ 0 } + 1, sums[CHAINS], products[CHAINS];
    for (int at = 0; at < CHAINS; at++) sums[at] = products[at] = one;
    __asm__("" : "+v"(one));
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 16
        for (int at = 0; at < CHAINS; at++) {
            sums[at] += one, products[at] *= one;
            __asm__ volatile("" : "+v"(sums[at]), "+v"(products[at]));
        }
    }
    return unused;
}

double peak_flops(void) {
    cpu_set_t allowed;
    pthread_t threads[CPU_SETSIZE];
    int count = 0;
    sched_getaffinity(0, sizeof allowed, &allowed);
    double start = seconds();
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, &allowed)) continue;
        cpu_set_t own;
        pthread_attr_t attributes;
        CPU_ZERO(&own);
        CPU_SET(core, &own);
        pthread_attr_init(&attributes);
        pthread_attr_setaffinity_np(&attributes, sizeof own, &own);
        count += pthread_create(&threads[count], &attributes, spin, 0) == 0;
        pthread_attr_destroy(&attributes);
    }
    for (int at = 0; at < count; at++) pthread_join(threads[at], 0);
    return 2.0 * count * STEPS * CHAINS * (BYTES / sizeof(double)) / (seconds() - start);
}
