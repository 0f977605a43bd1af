/* Values a book of American options on binomial trees and reports its delta.
   Usage: option_book [size]   (number of contracts) */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define STEPS 400

typedef struct {
    double spot, strike, rate, vol, years;
    int is_call, quantity;
    double price, delta;
} Contract;

static double payoff(const Contract *c, double s)
{
    double gain = c->is_call ? s - c->strike : c->strike - s;
    return gain > 0 ? gain : 0;
}

static void value_contract(Contract *c)
{
    double v[STEPS + 1], level[2 * STEPS + 1];
    double dt = c->years / STEPS;
    double up = exp(c->vol * sqrt(dt)), down = 1 / up;
    double disc = exp(-c->rate * dt);
    double p = (1 / disc - down) / (up - down);

    for (int i = 0; i <= 2 * STEPS; i++)
        level[i] = c->spot * pow(up, i - STEPS);
    for (int i = 0; i <= STEPS; i++)
        v[i] = payoff(c, level[2 * i]);
    for (int t = STEPS - 1; t >= 0; t--) {
        for (int i = 0; i <= t; i++) {
            double hold = disc * (p * v[i + 1] + (1 - p) * v[i]);
            double now = payoff(c, level[STEPS - t + 2 * i]);
            v[i] = hold > now ? hold : now;
        }
        if (t == 1)
            c->delta = (v[1] - v[0]) / (c->spot * (up - down));
    }
    c->price = v[0];
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 3500;
    if (n < 1)
        return 1;
    Contract *book = calloc(n, sizeof *book);
    if (!book)
        return 1;
    for (int i = 0; i < n; i++) {
        book[i].spot = 80 + i % 41;
        book[i].strike = 70 + 5 * (i % 13);
        book[i].rate = 0.01 + 0.005 * (i % 7);
        book[i].vol = 0.15 + 0.01 * (i % 29);
        book[i].years = 0.25 * (1 + i % 8);
        book[i].is_call = i % 3 == 0;
        book[i].quantity = i % 19 - 6;
    }
    for (int i = 0; i < n; i++)
        value_contract(&book[i]);

    double value = 0, delta = 0;
    for (int i = 0; i < n; i++) {
        value += book[i].quantity * book[i].price;
        delta += book[i].quantity * book[i].delta;
    }
    printf("contracts %d\nnet delta %.4f\nchecksum %.4f\n", n, delta, value);
    free(book);
    return 0;
}
