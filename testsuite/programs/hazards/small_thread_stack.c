/* A loop that could be cut into stages, on a stack that has no room for their buffers. */
#include <pthread.h>
#include <stdio.h>

static double total;

static void *work(void *count) {
    unsigned state = 1;
    double sum = 0;
    for (int i = 0, n = *(int *)count; i < n; i++) {
        state = state * 69069 + 1;
        double x = (state >> 28) * 0.1;
        for (int k = 0; k < 40; k++) x = x * x * 0.25 + 0.3 / (1 + x * x);
        sum += x;
    }
    total = sum;
    return NULL;
}

int main(void) {
    int count = 2000;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32 << 10);
    if (pthread_create(&thread, &attributes, work, &count) || pthread_join(thread, NULL)) return 1;
    printf("%a\n", total);
}
