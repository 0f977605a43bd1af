// Computes the near-field pattern behind a slit by recursive adaptive Simpson quadrature.
// Usage: slit_diffraction [size]   (points on the screen)
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef double (*integrand)(double x, double screen);

static const double WAVE = 60.0;

static double field_re(double x, double screen)
{
    return exp(-x * x) * cos(WAVE * (x - screen) * (x - screen));
}

static double field_im(double x, double screen)
{
    return exp(-x * x) * sin(WAVE * (x - screen) * (x - screen));
}

static double refine(integrand f, double screen, double a, double b,
                     double fa, double fm, double fb, double tol, int depth)
{
    double m = (a + b) / 2;
    double fl = f((a + m) / 2, screen), fr = f((m + b) / 2, screen);
    double coarse = (b - a) / 6 * (fa + 4 * fm + fb);
    double fine = (b - a) / 12 * (fa + 4 * fl + 2 * fm + 4 * fr + fb);

    if (depth >= 24 || (depth >= 5 && fabs(fine - coarse) < 15 * tol))
        return fine + (fine - coarse) / 15;

    double left = refine(f, screen, a, m, fa, fl, fm, tol / 2, depth + 1);
    double right = refine(f, screen, m, b, fm, fr, fb, tol / 2, depth + 1);
    return left + right;
}

static double integrate(integrand f, double screen)
{
    return refine(f, screen, -1, 1, f(-1, screen), f(0, screen), f(1, screen), 1e-9, 0);
}

int main(int argc, char **argv)
{
    int points = argc > 1 ? atoi(argv[1]) : 500;
    if (points < 2) {
        fprintf(stderr, "need at least two points\n");
        return 1;
    }
    double *intensity = malloc(points * sizeof *intensity);
    if (!intensity)
        return 1;

    for (int i = 0; i < points; i++) {
        double screen = 2.0 * i / (points - 1);
        double re = integrate(field_re, screen);
        double im = integrate(field_im, screen);
        intensity[i] = re * re + im * im;
    }

    int fringes = 0;
    double total = 0;
    for (int i = 0; i < points; i++) {
        total += intensity[i];
        if (i > 0 && i < points - 1 && intensity[i] > fmax(intensity[i - 1], intensity[i + 1]))
            fringes++;
    }
    printf("centre intensity %.8f\nfringes %d\nchecksum %.8f\n", intensity[0], fringes, total);
    free(intensity);
    return 0;
}
