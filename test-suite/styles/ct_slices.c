/* Micro-CT reconstruction: ramp-filters each slice's sinogram and back-projects it to an image.
   Parallelism: slices are independent of one another, as are views in the filter and rows in the projector. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double PI = 3.14159265358979323846;

/* Analytic projections of three beads whose radius varies along z. */
static void acquire(int nv, int nd, double sino[nv][nd], double trig[nv][2], int z)
{
  static const double bead[3][4] = {
    { 0.0, 0.0, 0.60, 1.0 }, { 0.2, -0.1, 0.15, 0.8 }, { -0.25, 0.2, 0.10, -0.5 }
  };
  for (int v = 0; v < nv; ++v)
    for (int d = 0; d < nd; ++d)
      {
        sino[v][d] = 0.0;
        for (int b = 0; b < 3; ++b)
          {
            double r = bead[b][2] * (1.0 - 0.004 * (z % 97));
            double s = 2.0 * d / nd - 1.0 - bead[b][0] * trig[v][0] - bead[b][1] * trig[v][1];
            if (fabs (s) < r)
              sino[v][d] += 2.0 * bead[b][3] * sqrt (r * r - s * s);
          }
      }
}

static void ramp_filter(int nv, int nd, double sino[nv][nd], const double h[nd])
{
  for (int v = 0; v < nv; ++v)
    {
      double row[nd];
      for (int i = 0; i < nd; ++i)
        {
          row[i] = 0.0;
          for (int j = 0; j < nd; ++j)
            row[i] += sino[v][j] * h[abs (i - j)];
        }
      for (int i = 0; i < nd; ++i)
        sino[v][i] = row[i];
    }
}

static void backproject(int n, double img[n][n], int nv, int nd, double sino[nv][nd], double trig[nv][2])
{
  for (int y = 0; y < n; ++y)
    for (int x = 0; x < n; ++x)
      {
        double sum = 0.0;
        for (int v = 0; v < nv; ++v)
          {
            double t = (x - n / 2) * trig[v][0] + (y - n / 2) * trig[v][1] + nd / 2;
            int k = (int) t;
            if (t >= 0.0 && k + 1 < nd)
              sum += sino[v][k] + (t - k) * (sino[v][k + 1] - sino[v][k]);
          }
        img[y][x] = sum * PI / nv;
      }
}

int main(int argc, char **argv)
{
  int slices = argc > 1 ? atoi (argv[1]) : 100;
  int n = 96, nv = 90, nd = n * 3 / 2;
  double trig[nv][2], h[nd];
  long solid = 0;

  for (int v = 0; v < nv; ++v)
    {
      trig[v][0] = cos (PI * v / nv);
      trig[v][1] = sin (PI * v / nv);
    }
  for (int i = 0; i < nd; ++i)
    h[i] = -nd / (PI * PI * (4.0 * i * i - 1.0));

  for (int z = 0; z < slices; ++z)
    {
      double sino[nv][nd], img[n][n], mass = 0.0;
      acquire (nv, nd, sino, trig, z);
      ramp_filter (nv, nd, sino, h);
      backproject (n, img, nv, nd, sino, trig);
      for (int y = 0; y < n; ++y)
        for (int x = 0; x < n; ++x)
          {
            mass += img[y][x];
            solid += img[y][x] > 0.75;
          }
      printf ("slice %3d mass %.6f\n", z, mass);
    }
  printf ("solid voxels %ld\n", solid);
  return 0;
}
