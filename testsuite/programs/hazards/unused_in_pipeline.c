/* A file that was never opened and a buffer that is gone, in pipelines whose flags keep them away from both. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))
struct settings { int logs; FILE *log; };

static unsigned stir(unsigned v) { return (v ^ v >> 15) * 2246822519u + 1; }

KEEP static void filter(FILE *in, struct settings settings) {
    for (int letter; (letter = getc(in)) != EOF;) {
        unsigned v = letter;
        do v = stir(v);
        while (v % 61);
        if (settings.logs) fprintf(settings.log, "%u\n", v);
        printf("%u\n", v);
    }
}

KEEP static void draw(int uses_table) {
    unsigned *table = malloc(140000), sum = 0;
    for (int j = 0; j < 35000; j++) table[j] = j * 2246822519u;
    for (int j = 0; j < 64; j++) sum += table[j * 64 * (uses_table + 1) % 35000];
    if (!uses_table) free(table);
    for (int i = 0; i < 40; i++) {
        unsigned v = rand();
        if (uses_table) table[v % 35000] = v;
        for (int j = 0; j < 35000; j++) v = stir(v) + (uses_table ? table[v % 35000] : j);
        printf("%u\n", v + sum);
    }
}

int main(int argc, char **argv) {
    draw(argc > 3);
    FILE *in = tmpfile();
    for (int i = 0; i < 2000; i++) putc(i, in);
    rewind(in);
    struct settings *settings = malloc(sizeof *settings);
    memset(settings, 0xaa, sizeof *settings);
    settings->logs = argc > 3;
    if (settings->logs) settings->log = stderr;
    filter(in, *settings);
}
