// A Whitted ray tracer: spheres over a chequered floor, with shadows and mirrors.
// Usage: raytracer [width]
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_DEPTH 5
#define MAX_SPHERES 64
#define EPSILON 1e-6

typedef struct { double x, y, z; } Vec;
typedef struct { Vec origin, dir; } Ray;
typedef struct { Vec colour; double mirror, shine; } Material;
typedef struct { Vec centre; double radius; Material material; } Sphere;
typedef struct { double t; Vec point, normal; Material material; } Hit;

typedef struct {
    Sphere spheres[MAX_SPHERES];
    int count;
    Vec lights[2];
} Scene;

typedef struct {
    int width, height;
    uint8_t *rgb;
} Image;

static long rays_cast;

static Vec add(Vec a, Vec b) { return (Vec){a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vec sub(Vec a, Vec b) { return (Vec){a.x - b.x, a.y - b.y, a.z - b.z}; }
static Vec scale(Vec a, double k) { return (Vec){a.x * k, a.y * k, a.z * k}; }
static double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Vec unit(Vec a) { return scale(a, 1 / sqrt(dot(a, a))); }
static Vec reflect(Vec d, Vec n) { return sub(d, scale(n, 2 * dot(d, n))); }

static bool intersect(const Scene *scene, Ray ray, Hit *hit)
{
    const Sphere *nearest = NULL;
    rays_cast++;
    hit->t = 1e3;
    for (int i = 0; i < scene->count; i++) {
        const Sphere *s = &scene->spheres[i];
        Vec to = sub(s->centre, ray.origin);
        double along = dot(to, ray.dir);
        double inside = s->radius * s->radius - dot(to, to) + along * along;
        if (inside < 0) continue;
        double t = along - sqrt(inside);
        if (t > EPSILON && t < hit->t) {
            hit->t = t;
            nearest = s;
        }
    }
    if (ray.dir.y < -EPSILON) {
        double t = -ray.origin.y / ray.dir.y;
        if (t > EPSILON && t < hit->t) {
            hit->t = t;
            hit->point = add(ray.origin, scale(ray.dir, t));
            hit->normal = (Vec){0, 1, 0};
            bool dark = ((int)floor(hit->point.x) + (int)floor(hit->point.z)) & 1;
            hit->material = (Material){dark ? (Vec){0.2, 0.2, 0.25} : (Vec){0.9, 0.9, 0.8}, 0.2, 10};
            return true;
        }
    }
    if (!nearest) return false;
    hit->point = add(ray.origin, scale(ray.dir, hit->t));
    hit->normal = unit(sub(hit->point, nearest->centre));
    hit->material = nearest->material;
    return true;
}

static Vec trace(const Scene *scene, Ray ray, int depth)
{
    Hit hit, blocker;
    if (depth > MAX_DEPTH || !intersect(scene, ray, &hit))
        return (Vec){0.4 - 0.3 * ray.dir.y, 0.6 - 0.2 * ray.dir.y, 0.9};

    Vec bounced = reflect(ray.dir, hit.normal);
    Vec colour = scale(hit.material.colour, 0.1);
    for (int i = 0; i < 2; i++) {
        Vec to_light = unit(sub(scene->lights[i], hit.point));
        double diffuse = dot(hit.normal, to_light);
        if (diffuse <= 0 || intersect(scene, (Ray){hit.point, to_light}, &blocker)) continue;
        double gloss = 0.4 * pow(fmax(0, dot(bounced, to_light)), hit.material.shine);
        colour = add(colour, add(scale(hit.material.colour, 0.5 * diffuse), (Vec){gloss, gloss, gloss}));
    }
    if (hit.material.mirror > 0) {
        Vec seen = trace(scene, (Ray){hit.point, bounced}, depth + 1);
        colour = add(scale(colour, 1 - hit.material.mirror), scale(seen, hit.material.mirror));
    }
    return colour;
}

static uint8_t to_byte(double v) { return (uint8_t)(255 * sqrt(fmin(1, fmax(0, v))) + 0.5); }

static void render(const Scene *scene, Image *image)
{
    uint8_t *out = image->rgb;
    for (int y = 0; y < image->height; y++) {
        for (int x = 0; x < image->width; x++) {
            Vec dir = {x + 0.5 - image->width / 2.0, image->height / 4.0 - y, image->width * 0.9};
            Vec c = trace(scene, (Ray){{0, 3, -4}, unit(dir)}, 0);
            *out++ = to_byte(c.x);
            *out++ = to_byte(c.y);
            *out++ = to_byte(c.z);
        }
    }
}

int main(int argc, char **argv)
{
    Image image;
    image.width = argc > 1 ? atoi(argv[1]) : 760;
    if (image.width < 4 || image.width > 20000) {
        fprintf(stderr, "usage: %s [width from 4 to 20000]\n", argv[0]);
        return 2;
    }
    image.height = image.width * 3 / 4;
    size_t bytes = (size_t)image.width * image.height * 3;
    image.rgb = malloc(bytes);
    if (!image.rgb) return 1;

    Scene scene = {.lights = {{-20, 30, -10}, {15, 20, -20}}};
    for (int row = 0; row < 5; row++) {
        for (int col = 0; col < 6; col++) {
            double radius = 0.4 + 0.1 * ((row * 3 + col) % 5);
            Material m = {{0.2 * row + 0.1, 0.15 * col + 0.1, 0.9 - 0.15 * row}, 0.3 * ((row + col) % 3), 20 + 10 * col};
            scene.spheres[scene.count++] = (Sphere){{1.8 * col - 4.5, radius, 2.0 * row + 3}, radius, m};
        }
    }
    render(&scene, &image);

    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < bytes; i++) hash = (hash ^ image.rgb[i]) * 16777619u;
    printf("%ld rays\n", rays_cast);
    printf("hash %08x\n", hash);
    free(image.rgb);
    return 0;
}
