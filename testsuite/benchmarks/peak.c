/* The most multiplications and additions that all cores can do in their widest vectors, without FMA. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <time.h>

#if defined __AVX512F__
enum { BYTES = 64 };
#elif defined __AVX__
enum { BYTES = 32 };
#else
enum { BYTES = 16 };
#endif
enum { STEPS = 40000000, CHAINS = 7 };

/* Each chain has a sum and a product in registers. Together they hide the latency. */
#define EACH(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6)
#define START(n) Vector sum##n = one, product##n = one;
#define STEP(n) sum##n += one, product##n *= one; __asm__ volatile("" : "+x"(sum##n), "+x"(product##n));

typedef double Vector __attribute__((vector_size(BYTES)));

double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void *spin(void *unused) {
    Vector one = (Vector){ 0 } + 1;
    __asm__("" : "+x"(one));
    EACH(START)
    for (int step = 0; step < STEPS; step++) { EACH(STEP) }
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
