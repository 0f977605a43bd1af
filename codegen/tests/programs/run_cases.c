/* Reads trials from standard input, runs each through its case, and writes the results. */
#include <stdio.h>
#include <string.h>

enum { VALUE_BYTES = 256 };

extern void (*const cases[])(void *result, void *operands);

int main(void) {
    struct {
        unsigned index;
        char operands[3][VALUE_BYTES];
    } trial;
    char result[VALUE_BYTES];
    while (fread(&trial, sizeof trial, 1, stdin)) {
        memset(result, 0xaa, sizeof result);
        cases[trial.index](result, trial.operands);
        fwrite(result, sizeof result, 1, stdout);
    }
    return 0;
}
