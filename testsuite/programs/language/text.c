/* Escapes, wide strings, digraphs and extended identifiers. */
#include <string.h>
#include <uchar.h>
#include <wchar.h>
#include "check.h"

int größe = 1, cost$ = 2;

int main(void) <%
    wchar_t wide<::> = L"é" "\x1234";
    char16_t pairs[] = u"\U0001F600";
    CHECK(sizeof wide == 12 && wide[0] == 0xe9 && wide[1] == 0x1234 && wcslen(wide) == 2);
    CHECK(pairs[0] == 0xd83d && pairs[1] == 0xde00 && U'€' == 0x20ac && sizeof u'a' == 2);
    CHECK(strcmp(u8"\u00e9", "\303\251") == 0 && sizeof "\x1" "2" == 3 && "a\0b"[2] == 'b' && "\1234"[1] == '4');
    CHECK(strcmp(__func__, "main") == 0 && größe + cost$ == 3);
    return finish();
%>
