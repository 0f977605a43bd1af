/* Each half defines a variadic function, and calls that of the other. */
#include <stdarg.h>
#include <stdio.h>

#ifdef OURS
#define HERE(name) ours_##name
#define THERE(name) host_##name
#else
#define HERE(name) host_##name
#define THERE(name) ours_##name
#endif

typedef struct { double d; long l; } Mixed;
typedef struct { float x, y, z; } Floats;
typedef struct { long l[3]; } Large;

void THERE(show)(double named, const char *kinds, ...);

void HERE(show)(double named, const char *kinds, ...) {
    va_list list;
    va_start(list, kinds);
    printf("%g", named);
    for (; *kinds; kinds++) {
        switch (*kinds) {
        case 'i': printf(" %d", va_arg(list, int)); break;
        case 'd': printf(" %g", va_arg(list, double)); break;
        case 'x': printf(" %.20Lg", va_arg(list, long double)); break;
        case 'w': printf(" %ld", (long)(va_arg(list, __int128) >> 62)); break;
        case 'm': { Mixed v = va_arg(list, Mixed); printf(" %g/%ld", v.d, v.l); break; }
        case 'f': { Floats v = va_arg(list, Floats); printf(" %g/%g", v.x, v.z); break; }
        case 'l': printf(" %ld", va_arg(list, Large).l[2]); break;
        case 'p': vprintf(" %d %g %s", list); break;
        }
    }
    va_end(list);
    printf("\n");
}

void HERE(calls)(void) {
    void (*volatile indirect)(double, const char *, ...) = THERE(show);
    Mixed m = {1.5, 2};
    Floats f = {3, 4, 5};
    Large l = {{6, 7, 8}};
    __int128 w = (__int128)9 << 63;
    THERE(show)(1, "iiiiiiidddddddddx", 1, 2, 3, 4, 5, 6, 7, .1, .2, .3, .4, .5, .6, .7, .8, .9, 1 / 3.0L);
    THERE(show)(2, "mfwliwmfmfdi", m, f, w, l, 1, w, m, f, m, f, .5, 2);
    THERE(show)(3, "dp", .5, 1, 2.5, "text");
    indirect(4, "di", .5, 1);
    indirect(5, "lixiiiiiid", l, 1, 1 / 3.0L, 2, 3, 4, 5, 6, 7, .5);
}

#ifndef OURS
void ours_calls(void);

int main(void) {
    ours_calls();
    host_calls();
}
#endif
