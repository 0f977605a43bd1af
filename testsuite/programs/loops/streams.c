/* Pipelines that read files, pass blocks on, walk lists and replay generators. */
#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline)) static

static uint64_t seed = 88172645463325252u;

static double uniform(void) {
    seed ^= seed << 13, seed ^= seed >> 7, seed ^= seed << 17;
    return (seed >> 11) * 0x1p-53;
}

static unsigned scramble(unsigned x) {
    for (int round = 0; round < 20; round++) x = (x ^ x >> 15) * 2246822519u + round;
    return x;
}

KERNEL void numbers(FILE *in) {
    double x = 0, sum = 0;
    int count = 0;
    while (fscanf(in, "%lf", &x) == 1) {
        double y = sin(x) * exp(-x / 50) + atan(x) + log1p(x) + cos(x * x) + tanh(x) + erf(x);
        sum += y;
        if (++count % 9 == 0) printf("%d %a\n", count, y);
    }
    printf("numbers %a %a %ld\n", sum, x, ftell(in));
}

KERNEL void lines(FILE *in) {
    char line[64] = "";
    int number = 0;
    while (fgets(line, sizeof line, in)) {
        number++;
        if (line[0] == '7') continue;
        if (!strncmp(line, "41.", 3)) break;
        unsigned hash = 0;
        for (const char *p = line; *p; p++) hash = scramble(hash + toupper(*p));
        printf("%d %x %s", number, hash, line);
    }
    printf("lines %d %s %ld\n", number, line, ftell(in));
}

KERNEL void in_place(FILE *in, FILE *out) {
    unsigned char buffer[24];
    size_t got;
    for (unsigned block = 0; (got = fread(buffer, 1, sizeof buffer, in)) > 0; block++) {
        for (size_t i = 0; i < got; i++) buffer[i] = 'a' + scramble(buffer[i] + block + i) % 26;
        fwrite(buffer, 1, got, out);
    }
    fputc('\n', out);
}

KERNEL void whole_records(FILE *in, int width) {
    unsigned char *record = calloc(width, 1);
    static float spectrum[5];
    while (fread(record, 1, width, in) == (size_t)width) {
        for (int k = 0; k < 5; k++) {
            spectrum[k] = 0;
            for (int i = 0; i < width; i++) spectrum[k] += record[i] * cosf(0.3f * k * i);
        }
        printf("%a %a\n", spectrum[1], spectrum[record[0] % 5]);
    }
    printf("records %d %d %a\n", record[0], record[width - 1], spectrum[4]);
    free(record);
}

KERNEL double sliding(int n) {
    double history[40] = { 0 }, level = 0;
    for (int i = 0; i < n; i++) {
        memmove(history + 1, history, 39 * sizeof *history);
        history[0] = uniform();
        double filtered = 0;
        for (int k = 0; k < 40; k++) filtered += history[k] * cos(k + history[0]);
        level = level * 0.9 + filtered;
    }
    return level + history[39];
}

struct node {
    struct node *next;
    double x, y;
};

KERNEL double list(int n) {
    struct node *head = NULL;
    for (int i = 0; i < n; i++) {
        struct node *new = malloc(sizeof *new);
        *new = (struct node){ head, i, 0 };
        head = new;
    }
    for (struct node *p = head; p; p = p->next) p->y = sin(p->x) + cos(p->x * 3);
    double sum = 0;
    for (struct node *p = head; p; p = p->next) sum += exp(p->y);
    return sum;
}

KERNEL double paths(int n, int steps, double *prices) {
    double payoff = 0;
    for (int path = 0; path < n; path++) {
        double price = 100;
        for (int step = 0; step < steps; step++) {
            double radius = sqrt(-2 * log(1 - uniform()));
            price *= exp(0.02 * radius * cos(6.28 * uniform()));
            prices[path * steps + step] = price;
        }
        payoff += price > 100 ? price - 100 : 0;
    }
    return payoff;
}

KERNEL double twiddled(int n, double *out) {
    double re = 1, im = 0, x = 0.25;
    for (int i = 0; i < n; i++) {
        out[i] = atan2(im, re) + sin(x + out[i]);
        double turned = re * 0.8 - im * 0.6;
        im = re * 0.6 + im * 0.8, re = turned, x += 0.1;
    }
    return re + im + x;
}

KERNEL void five_stages(int n) {
    double running = 0;
    for (int i = 0; i < n; i++) {
        double x = uniform();
        running = running * 0.5 + sin(x) + cos(x + 1) + tan(x);
        double y = running;
        for (int k = 0; k < 20; k++) y = cos(y + k);
        printf("%a\n", y);
    }
}

KERNEL int conditional(int n) {
    unsigned kept = 0;
    for (int i = 0; i < n; i++) {
        int x = rand();
        if (x % 3) {
            unsigned digits[12];
            for (int k = 0; k < 12; k++) digits[k] = scramble(x + k) % 10;
            if (digits[0] > 3) printf("%u%u\n", digits[i % 12], digits[kept % 12]);
            kept = kept * 3 + digits[5];
        }
    }
    return kept;
}

KERNEL double tested_last(FILE *in) {
    double sum = 0;
    int c = 1;
    do {
        sum += sin(c) * cos(c + 0.5) + exp(c * 0.01) + atan(c);
        c = getc(in);
        if (c == '9' && feof(in)) return -sum;
    } while (c != EOF);
    return sum;
}

int main(void) {
    static const int sizes[] = { 0, 1, 2, 3, 4, 7, 30, 100 };
    static double array[100 * 6];
    for (int at = 0; at < 8; at++) {
        int n = sizes[at];
        FILE *file = tmpfile();
        for (int i = 0; i < n; i++) fprintf(file, "%d.%u\n", i, scramble(i) % 1000);
        rewind(file), numbers(file);
        rewind(file), lines(file);
        rewind(file), in_place(file, stdout);
        rewind(file), whole_records(file, 9 + at);
        rewind(file), printf("%a\n", tested_last(file));
        fclose(file);
        printf("%a\n", sliding(n));
        printf("%a\n", list(n));
        printf("%a\n", paths(n, 3 + at % 4, array));
        printf("%a\n", twiddled(n, array));
        five_stages(n);
        printf("%x\n", conditional(n));
        printf("%a %a %lx\n", array[n / 2], array[n * 2], seed);
    }
}
