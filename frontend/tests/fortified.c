/* Uses what the C library's headers turn into inline functions and builtins under -O2 and _FORTIFY_SOURCE. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <assert.h>
#include <cpuid.h>
#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <syslog.h>
#include <unistd.h>
#include <wchar.h>

static jmp_buf back;

int use(const char *text, size_t n, ...) {
    char a[64], b[64];
    wchar_t w[8];
    fd_set set;
    cpu_set_t cpus;
    struct pollfd polled[1];
    va_list list;
    va_start(list, n);
    vsnprintf(a, n, text, list), vfprintf(stderr, text, list), vprintf(text, list), vsprintf(a, text, list);
    va_end(list);
    memcpy(a, b, n), memmove(a, b, n), memset(a, 0, n), mempcpy(a, b, n), bzero(a, n), explicit_bzero(a, n);
    strcpy(a, text), strncpy(a, text, n), strcat(a, text), strncat(a, text, n), stpcpy(a, text), stpncpy(a, text, n);
    printf("%s", a), fprintf(stderr, "%s", a), sprintf(a, "%zu", n), snprintf(a, n, "%s", b), dprintf(1, "%s", a);
    fgets(a, n, stdin), fread(a, 1, n, stdin), putchar(getchar()), putc_unlocked(getc_unlocked(stdin), stdout);
    read(open(text, O_RDONLY), a, n), getcwd(a, n), readlink(text, a, n), realpath(text, NULL), recv(0, a, n, 0);
    wcscpy(w, L"a"), swprintf(w, n, L"%d", 1), mbstowcs(w, text, n), syslog(LOG_INFO, "%s", a), poll(polled, n, 0);
    FD_ZERO(&set);
    FD_SET(n, &set);
    CPU_ZERO(&cpus);
    CPU_SET(n, &cpus);
    assert(n > 0);
    if (setjmp(back))
        longjmp(back, 1);
    return toupper(*text) + isalpha(*text) + atoi(text) + htonl(n) + isnan(atof(text)) + *strdupa(text);
}
