/* Which inline definitions are also external ones, in C99 and with gnu_inline. */
#include "check.h"

inline int declared_extern(void) { return 1; }
extern int declared_extern(void);

extern inline __attribute__((gnu_inline)) int replaced(void) { return 2; }
int replaced(void) { return 2; }

extern inline __attribute__((gnu_inline)) int toupper(int letter) { return letter - 32; }
int toupper(int);

int main(void) {
    int (*volatile functions[])(void) = {declared_extern, replaced};
    int (*volatile from_library)(int) = toupper;
    CHECK(functions[0]() == 1 && functions[1]() == 2 && from_library('1') == '1');
    return finish();
}
