/* Asterix links its runtime only for code that it compiles itself, so this asks for it on behalf of fork_join.c. */
void __asterix_run(void);

__attribute__((used)) static void (*const entry)(void) = __asterix_run;
