	.type table, @object
	.size table, 7992
	.type str.4, @object
	.size str.4, 5
	.type printf.variadic, @function
	.size printf.variadic, 7
	.globl main
	.type main, @function
	.size main, 103
	.globl mix
	.globl printf

	.section ".text", "ax", @progbits
	.balign 64
.Lsection1:
main:
	.byte 0x55,0x48,0x89,0xe5,0x48,0x83,0xec,0x10,0x48,0x89,0x1c,0x24,0x4c,0x89,0x74,0x24
	.byte 0x08,0x48,0x33,0xdb,0x48,0x81,0xfb,0xe7,0x03,0x00,0x00,0x7d,0x23,0x4c,0x8b,0x35
	.reloc ., R_X86_64_REX_GOTPCRELX, table-4
	.byte 0x00,0x00,0x00,0x00,0x48,0x89,0xdf,0xe8
	.reloc ., R_X86_64_PLT32, mix-4
	.byte 0x00,0x00,0x00,0x00,0x49,0x89,0x04,0xde,0x48,0x81,0xc3,0x01,0x00,0x00,0x00,0x48
	.byte 0x81,0xfb,0xe7,0x03,0x00,0x00,0x7c,0xdd,0x48,0x8b,0x05
	.reloc ., R_X86_64_REX_GOTPCRELX, table-4
	.byte 0x00,0x00,0x00,0x00,0x48,0x8b,0xb0,0x30,0x1f,0x00,0x00,0x48,0x8b,0x3d
	.reloc ., R_X86_64_REX_GOTPCRELX, str.4-4
	.byte 0x00,0x00,0x00,0x00,0xe8
	.reloc ., R_X86_64_PLT32, printf.variadic-4
	.byte 0x00,0x00,0x00,0x00,0x33,0xc0,0x48,0x8b,0x1c,0x24,0x4c,0x8b,0x74,0x24,0x08,0xc9
	.byte 0xc3,0x00,0x00,0x00,0x00,0x00,0x00,0x00,0x00,0x00,0x00,0x00,0x00,0x00,0x00,0x00
	.byte 0x00,0x00,0x00,0x00,0x00,0x00,0x00,0x00,0x00,0x00
printf.variadic:
	.byte 0xb0,0x08,0xe9
	.reloc ., R_X86_64_PLT32, printf-4
	.byte 0x00,0x00,0x00,0x00

	.section ".bss", "aw", @nobits
	.balign 16
.Lsection3:
table:
	.zero 7992

	.section ".rodata", "a", @progbits
	.balign 1
.Lsection4:
str.4:
	.ascii "%ld\n"
	.ascii "\000"

	.section ".eh_frame", "a", @progbits
	.balign 8
.Lsection5:
	.ascii "\024\000\000\000\000\000\000\000\001zR\000\001x\020\001\033\014\007\010\220\001\000\000$\000\000\000\034\000\000\000"
	.reloc ., R_X86_64_PC32, .Lsection1+0
	.ascii "\000\000\000\000g\000\000\000\000A\016\020\206\002C\015\006H\203\004E\216\003\002U\n"
	.ascii "\014\007\010\000\000\000\024\000\000\000D\000\000\000"
	.reloc ., R_X86_64_PC32, .Lsection1+128
	.ascii "\000\000\000\000\007\000\000\000\000\000\000\000\000\000\000\000"

	.section ".note.GNU-stack", "", @progbits
	.balign 1
.Lsection7:

	.section ".asterix", "e", @progbits
	.balign 1
.Lsection11:
	.ascii "asterix-object 1\n"
	.ascii "{\"fingerprint\":776559681,\"instructions\":\"x86-64-v2\",\"debug_folder\":null,\"interposable\":false,\"parallel_always\":true}\n"
	.ascii "asif 1\n"
	.ascii "file 0 \"main.c\"\n"
	.ascii "loop L0 \"main\" at 0:5:5\n"
	.ascii "\n"
	.ascii "function @main () -> i32 at 0:4:5 {\n"
	.ascii "  %0: ptr = local[4, 4] \"i\" at 0:5:14\n"
	.ascii "  store %0, 0i32 \"i\" at 0:5:14\n"
	.ascii "  loop[L0] ^0 at 0:5:5 {\n"
	.ascii "    %1: i32 = load %0 \"i\" at 0:5:21\n"
	.ascii "    %2: bool = slt %1, 999i32 at 0:5:21\n"
	.ascii "    if %2 at 0:5:21 {} else { break ^0 }\n"
	.ascii "    %3: i32 = load %0 \"i\" at 0:5:50\n"
	.ascii "    %4: i64 = sext %3 at 0:5:50\n"
	.ascii "    %5: i32 = load %0 \"i\" at 0:5:41\n"
	.ascii "    %6: i64 = sext %5 at 0:5:41\n"
	.ascii "    %7: ptr = index[8] @table, %6 at 0:5:35\n"
	.ascii "    %8: i64 = call @mix(%4) \"mix\" at 0:5:46\n"
	.ascii "    store %7, %8 \"table[i]\" at 0:5:46\n"
	.ascii "    %9: i32 = load %0 \"i\" at 0:5:30\n"
	.ascii "    %10: i32 = add.nsw %9, 1i32 at 0:5:30\n"
	.ascii "    store %0, %10 \"i\" at 0:5:30\n"
	.ascii "  }\n"
	.ascii "  %11: ptr = index[8] @table, 998 at 0:6:21\n"
	.ascii "  %12: i64 = load %11 \"table[998]\" at 0:6:21\n"
	.ascii "  %13: i32 = call @printf(@str.4, ..., %12) \"printf\" at 0:6:5\n"
	.ascii "  return 0i32\n"
	.ascii "}\n"
	.ascii "\n"
	.ascii "function @mix\n"
	.ascii "data @table internal [7992, 16]\n"
	.ascii "function @printf\n"
	.ascii "data @str.4 internal [5, 1] read_only \"%ld\\n\\x00\"\n"
