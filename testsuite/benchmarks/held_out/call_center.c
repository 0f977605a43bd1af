// Discrete-event simulation of a call centre with a limited hold queue.
// Usage: call_center [size]   (number of incoming calls)
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { AGENTS = 40, LINES = 25 };
enum kind { ARRIVAL, HANGUP };
struct event { double time; enum kind kind; };

static struct event heap[AGENTS + 2];
static int pending;
static uint64_t seed = 88172645463325252ULL;

static double exponential(double mean) {
    seed ^= seed << 13;
    seed ^= seed >> 7;
    seed ^= seed << 17;
    return -mean * log(((seed >> 11) + 1) / 9007199254740992.0);
}

static void schedule(double time, enum kind kind) {
    int i = pending++;
    while (i > 0 && heap[(i - 1) / 2].time > time) {
        heap[i] = heap[(i - 1) / 2];
        i = (i - 1) / 2;
    }
    heap[i] = (struct event){time, kind};
}

static struct event next_event(void) {
    struct event top = heap[0], last = heap[--pending];
    int i = 0, child;
    while ((child = 2 * i + 1) < pending) {
        if (child + 1 < pending && heap[child + 1].time < heap[child].time) child++;
        if (last.time <= heap[child].time) break;
        heap[i] = heap[child];
        i = child;
    }
    heap[i] = last;
    return top;
}

int main(int argc, char **argv) {
    long calls = argc > 1 ? atol(argv[1]) : 4000000;
    long arrived = 0, served = 0, lost = 0;
    double on_hold[LINES], waited = 0;
    int head = 0, holding = 0, busy = 0;
    if (calls < 1) return 1;

    schedule(0, ARRIVAL);
    while (pending > 0) {
        struct event e = next_event();
        if (e.kind == ARRIVAL) {
            if (++arrived < calls) schedule(e.time + exponential(5.0), ARRIVAL);
            if (holding == LINES) lost++;
            else on_hold[(head + holding++) % LINES] = e.time;
        } else {
            busy--;
            served++;
        }
        if (holding > 0 && busy < AGENTS) {
            waited += e.time - on_hold[head];
            head = (head + 1) % LINES;
            holding--;
            busy++;
            schedule(e.time + exponential(190.0), HANGUP);
        }
    }
    printf("served %ld, lost %ld\n", served, lost);
    printf("mean wait %.3f s\nchecksum %.2f\n", waited / served, waited);
    return 0;
}
