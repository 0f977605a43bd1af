/* Compresses generated text with LZW, expands it again and verifies it.
 * Usage: lzw_roundtrip [size]   (kilobytes of text) */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CODES 4096

static uint16_t child[CODES][256];
static const char *words[] = {
    "the ", "ship ", "sailed ", "at ", "dawn ", "with ", "a ", "cargo ",
    "of ", "timber ", "and ", "salt ", "north ", "wind, ", "harbour. ", "crew\n"
};

static size_t
compress(const unsigned char *in, size_t n, uint16_t *out)
{
	size_t m = 0;
	unsigned next = 256, cur = in[0];

	for (size_t i = 1; i < n; i++) {
		if (child[cur][in[i]]) {
			cur = child[cur][in[i]];
			continue;
		}
		out[m++] = cur;
		if (next < CODES)
			child[cur][in[i]] = next++;
		cur = in[i];
	}
	out[m++] = cur;
	return m;
}

static size_t
expand(const uint16_t *in, size_t m, unsigned char *out)
{
	static size_t start[CODES], length[CODES];
	size_t n = 0;
	unsigned next = 256;

	for (size_t i = 0; i < m; i++) {
		size_t from = n;
		if (in[i] < 256)
			out[n++] = in[i];
		else
			for (size_t k = 0; k < length[in[i]]; k++)
				out[n++] = out[start[in[i]] + k];
		if (next < CODES) {
			start[next] = from;
			length[next++] = n - from + 1;
		}
	}
	return n;
}

int
main(int argc, char **argv)
{
	long kb = argc > 1 ? atol(argv[1]) : 32000;
	if (kb < 1)
		return 1;
	size_t n = (size_t)kb * 1024;
	unsigned char *text = calloc(n, 1), *back = malloc(n);
	uint16_t *codes = malloc(n * sizeof *codes);
	uint32_t r = 1, sum = 0;
	if (!text || !back || !codes)
		return 1;

	for (size_t i = 0; i < n;) {
		r = r * 1664525u + 1013904223u;
		for (const char *w = words[r >> 28]; *w && i < n; w++)
			text[i++] = *w;
	}
	size_t m = compress(text, n, codes);
	int ok = expand(codes, m, back) == n && memcmp(text, back, n) == 0;
	for (size_t i = 0; i < m; i++)
		sum = sum * 31 + codes[i];
	printf("%zu bytes -> %zu codes\n", n, m);
	printf("round trip %s\nchecksum %08x\n", ok ? "ok" : "FAILED", (unsigned)sum);
	free(text);
	free(back);
	free(codes);
	return !ok;
}
