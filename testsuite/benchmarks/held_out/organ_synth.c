// Renders an organ tune by additive synthesis, adds reverb and masters it to 16 bits.
// Usage: organ_synth [size]   (number of notes)
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define RATE 44100
#define NOTE_LEN (RATE / 4)
#define TAU 6.283185307179586

static void render_note(float *out, int midi)
{
    static const double drawbar[] = {1.0, 0.6, 0.4, 0.2};
    double hz = 440.0 * pow(2.0, (midi - 69) / 12.0);
    for (int i = 0; i < NOTE_LEN; ++i) {
        double t = (double)i / RATE, s = 0.0;
        for (int h = 0; h < 4; ++h)
            s += drawbar[h] * sin(TAU * hz * (h + 1) * t);
        out[i] = (float)(s * fmin(1.0, t * 100) * (1.0 - (double)i / NOTE_LEN));
    }
}

static void reverb(float *buf, size_t len)
{
    static const int delay[] = {1116, 1188, 1277, 1356, 1422, 1491};
    static float line[6][1500];
    float damp[6] = {0};
    int pos[6] = {0};
    for (size_t i = 0; i < len; ++i) {
        float wet = 0.0f;
        for (int k = 0; k < 6; ++k) {
            float y = line[k][pos[k]];
            damp[k] = 0.8f * y + 0.2f * damp[k];
            line[k][pos[k]] = buf[i] + 0.8f * damp[k];
            if (++pos[k] == delay[k]) pos[k] = 0;
            wet += y;
        }
        buf[i] += 0.08f * wet;
    }
}

static float limit(float *buf, size_t len)
{
    float env = 0.0f, peak = 0.0f;
    for (size_t i = 0; i < len; ++i) {
        float a = fabsf(buf[i]);
        env += (a > env ? 0.05f : 0.0005f) * (a - env);
        if (env > 1.0f) buf[i] /= env;
        if (fabsf(buf[i]) > peak) peak = fabsf(buf[i]);
    }
    return peak;
}

int main(int argc, char *argv[])
{
    static const int scale[] = {0, 2, 3, 5, 7, 8, 10};
    int notes = argc > 1 ? atoi(argv[1]) : 600;
    if (notes < 1) return EXIT_FAILURE;
    size_t len = (size_t)notes * NOTE_LEN;
    float *track = malloc(len * sizeof(float));
    if (!track) return EXIT_FAILURE;

    for (int k = 0; k < notes; ++k)
        render_note(track + (size_t)k * NOTE_LEN, 48 + scale[(k * 3 + k / 5) % 7] + 12 * (k / 8 % 3));
    reverb(track, len);
    float peak = limit(track, len);

    uint32_t sum = 0;
    for (size_t i = 0; i < len; ++i)
        sum = sum * 33u + (uint16_t)lrintf(track[i] / peak * 32767.0f);
    printf("%.1f s of audio\npeak %.4f\nchecksum %u\n", (double)len / RATE, peak, (unsigned)sum);
    free(track);
    return 0;
}
