/* Edge-preserving smoothing of a simulated telescope exposure, applied repeatedly.
   Style: scientific code. Matrices are float**, with a malloc for each row, swapped by pointer. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define RADIUS 2

float **matrix(int nrow, int ncol)
{
   int i;
   float **m = (float **) malloc(nrow*sizeof(float *));

   if (!m) { fprintf(stderr,"allocation failure in matrix()\n"); exit(1); }
   for (i=0;i<nrow;i++) {
      m[i] = (float *) calloc(ncol,sizeof(float));
      if (!m[i]) { fprintf(stderr,"allocation failure in matrix()\n"); exit(1); }
   }
   return m;
}

void free_matrix(float **m, int nrow)
{
   while (nrow > 0) free(m[--nrow]);
   free(m);
}

void bilateral(float **in, float **out, int nrow, int ncol, float sigs, float sigr)
{
   int i,j,k,l;
   float d,w,sum,norm;

   for (i=0;i<nrow;i++) {
      for (j=0;j<ncol;j++) {
         sum = norm = 0.0;
         for (k=i-RADIUS;k<=i+RADIUS;k++) {
            if (k < 0 || k >= nrow) continue;
            for (l=j-RADIUS;l<=j+RADIUS;l++) {
               if (l < 0 || l >= ncol) continue;
               d = in[k][l]-in[i][j];
               w = expf(-((k-i)*(k-i)+(l-j)*(l-j))/(2*sigs*sigs)-d*d/(2*sigr*sigr));
               sum += w*in[k][l];
               norm += w;
            }
         }
         out[i][j] = sum/norm;
      }
   }
}

double roughness(float **a, int nrow, int ncol)
{
   int i,j;
   double total = 0.0;

   for (i=1;i<nrow;i++)
      for (j=1;j<ncol;j++)
         total += fabs(a[i][j]-a[i-1][j])+fabs(a[i][j]-a[i][j-1]);
   return total/nrow/ncol;
}

int main(int argc, char *argv[])
{
   int nrow = 180, ncol = 240, npass, pass, i, j;
   unsigned long idum = 42;
   float **a = matrix(nrow,ncol), **b = matrix(nrow,ncol), **swap;

   npass = ((argc > 1 ? atoi(argv[1]) : 100)+2)/3;
   for (i=0;i<nrow;i++)
      for (j=0;j<ncol;j++) {
         idum = (idum*1664525UL+1013904223UL) & 0xffffffffUL;
         a[i][j] = (hypot(i%60-30,j%60-30) < 12 ? 1.0 : 0.2)+0.3*idum/4294967296.0;
      }

   for (pass=1;pass<=npass;pass++) {
      bilateral(a,b,nrow,ncol,1.5,0.15);
      swap = a; a = b; b = swap;
      printf("pass %3d  roughness %.15e\n",pass,roughness(a,nrow,ncol));
   }

   free_matrix(a,nrow);
   free_matrix(b,nrow);
   return 0;
}
