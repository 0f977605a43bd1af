/* Integrates a stirred chemical reactor under PI cooling control with Runge-Kutta 4.
   Usage: reactor_control [size]   (minutes of plant time) */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define STEPS_PER_MIN 1000
#define DT (1.0 / STEPS_PER_MIN)

typedef struct { double conc, temp; } state;
typedef struct { double kp, ki, integral; } controller;

static state rates(state s, double coolant, double feed)
{
    double r = 7.2e10 * exp(-8750.0 / s.temp) * s.conc;
    state d;
    d.conc = feed - s.conc - r;
    d.temp = 350.0 - s.temp + 209.2 * r + 2.092 * (coolant - s.temp);
    return d;
}

static state advance(state s, state d, double h)
{
    return (state){ s.conc + h * d.conc, s.temp + h * d.temp };
}

static state rk4(state s, double coolant, double feed)
{
    state k1 = rates(s, coolant, feed);
    state k2 = rates(advance(s, k1, DT / 2), coolant, feed);
    state k3 = rates(advance(s, k2, DT / 2), coolant, feed);
    state k4 = rates(advance(s, k3, DT), coolant, feed);
    s.conc += DT / 6 * (k1.conc + 2 * k2.conc + 2 * k3.conc + k4.conc);
    s.temp += DT / 6 * (k1.temp + 2 * k2.temp + 2 * k3.temp + k4.temp);
    return s;
}

static double control(controller *c, double error)
{
    double u = 300.0 + c->kp * error + c->ki * c->integral;
    if (u < 250.0) return 250.0;
    if (u > 350.0) return 350.0;
    c->integral += error * DT;      /* only when not saturated */
    return u;
}

int main(int argc, char **argv)
{
    int minutes = argc > 1 ? atoi(argv[1]) : 6000;
    state s = { 0.877, 324.5 };
    controller pi = { 8.0, 4.0, 0.0 };
    double product = 0, abs_error = 0, hottest = 0;

    for (int m = 0; m < minutes; m++) {
        double target = 325.0 + 5.0 * (m / 30 % 5);
        double feed = 1.0 + 0.05 * sin(m * 0.11);
        for (int k = 0; k < STEPS_PER_MIN; k++) {
            double error = target - s.temp;
            s = rk4(s, control(&pi, error), feed);
            product += (feed - s.conc) * DT;
            abs_error += fabs(error) * DT;
            if (s.temp > hottest) hottest = s.temp;
        }
    }
    printf("product %.4f mol/L\n", product);
    printf("peak temperature %.2f K\n", hottest);
    printf("checksum %.6f\n", product + abs_error);
    return 0;
}
