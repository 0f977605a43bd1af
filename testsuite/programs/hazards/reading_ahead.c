/* A pipeline must not show that it reads ahead: not in a file that it writes too, not in the position at an exit,
 * not in what a short read leaves in the buffer, and not in errno. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KERNEL __attribute__((noinline)) static

static unsigned scramble(unsigned x) {
    for (int round = 0; round < 200; round++) x = (x ^ x >> 15) * 2246822519u + round;
    return x;
}

/* What it writes comes back as input. */
KERNEL int echo(int from, int to, int most) {
    unsigned word;
    int count = 0;
    while (count < most && read(from, &word, sizeof word) == sizeof word) {
        unsigned next = scramble(word);
        count++;
        write(to, &next, sizeof next);
    }
    return count;
}

KERNEL void copy(FILE *in, FILE *out) {
    for (int c; (c = getc(in)) != EOF;) putc('a' + scramble(c) % 26, out), fflush(out);
}

KERNEL long stops_on_a_result(FILE *in) {
    for (int c; (c = getc(in)) != EOF;)
        if (scramble(c) % 16 == 3) break;
    return ftell(in);
}

/* The last block is short, and keeps the end of what the one before became. */
KERNEL void stale_tail(FILE *in) {
    unsigned char buffer[40] = { 0 };
    while (fread(buffer, 1, sizeof buffer, in) > 0) {
        for (int i = 0; i < 40; i++) buffer[i] = scramble(buffer[i]);
        printf("%d %d\n", buffer[0], buffer[39]);
    }
}

KERNEL void last_error(FILE *in, int domain, int range, int stop) {
    double sum = 0;
    errno = 0;
    for (int i = 0;; i++) {
        int c = getc(in);
        sum += scramble(c) + (log(i == domain ? -1 : 2) > 0);
        if (i == stop) break;
        sum = sum / 2 + (exp(i == range ? 1e9 + sum : 1) > 3);
    }
    printf("%a %d %ld\n", sum, errno, ftell(in));
}

KERNEL void exits(FILE *in) {
    for (int i = 0;; i++) {
        char tag[32];
        if (!fgets(tag, 4, in)) return;
        printf("%x\n", scramble(tag[0] + tag[i % 3]));
        if (i == 20) {
            printf("%s at %ld\n", tag, ftell(in));
            exit(3);
        }
    }
}

int main(void) {
    int ends[2];
    unsigned word = 1;
    if (pipe(ends) || write(ends[1], &word, sizeof word) < 0) return 1;
    printf("%d\n", echo(ends[0], ends[1], 50));
    printf("%zd", read(ends[0], &word, sizeof word));
    printf(" %x\n", word);

    FILE *file = tmpfile();
    for (int i = 0; i < 250; i++) putc('A' + i % 53, file);
    rewind(file), printf("%ld\n", stops_on_a_result(file));
    rewind(file), stale_tail(file);
    for (int at = 0; at < 27; at++) rewind(file), last_error(file, 9 + at % 3, 9 + at / 3 % 3, 9 + at / 9);

    /* The writer stays two bytes ahead of the reader. */
    char path[40];
    sprintf(path, "/proc/self/fd/%d", fileno(file));
    FILE *reader = fopen(path, "r"), *writer = fopen(path, "r+");
    if (!reader || !writer) return 1;
    setvbuf(reader, NULL, _IONBF, 0);
    fseek(writer, 2, SEEK_SET);
    for (int i = 0, c; i < 150 && (c = getc(reader)) != EOF; i++) putc('a' + scramble(c) % 26, writer), fflush(writer);
    rewind(reader), copy(reader, stdout);
    rewind(reader), exits(reader);
}
