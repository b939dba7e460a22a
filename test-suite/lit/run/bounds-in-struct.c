// Bounds and pointers are loaded from a structure that the loop's stores might reach.
//
// RUN: %same %s

#include "../Inputs/work.h"

struct image {
  int width, height;
  int *pixels;
};

NOINLINE void paint(struct image *image) {
  for (int y = 0; y < image->height; y++) // GAINS
    for (int x = 0; x < image->width; x++)
      image->pixels[y * image->width + x] = slow(x + 100 * y);
}

NOINLINE void paint_own_bound(struct image *image) {
  for (int i = 0; i < image->height; i++) // IDLE
    image->pixels[i] = slow(i) % 16 + 20;
}

int main(void) {
  struct image image = {unknown(11), unknown(100), calloc(1100, sizeof(int))};
  paint(&image);
  show(image.pixels, 1100 * sizeof(int));

  int *words = calloc(100, sizeof(int));
  struct image *inside = (struct image *)(words + unknown(50));
  *inside = (struct image){1, unknown(100), words};
  paint_own_bound(inside);
  show(words, 52 * sizeof(int));
}
