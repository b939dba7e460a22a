// Callbacks that compare addresses, follow pointers, print or exit.
//
// RUN: %same %s

#include "../Inputs/work.h"
static int scratch[32];
static int cmp(const void*a,const void*b){ if((uintptr_t)a-(uintptr_t)scratch>=sizeof scratch) return 0; return *(int*)a-*(int*)b;}
struct rec{int key; struct rec*self; char *name; char buf[8];};
static int byname(const void*a,const void*b){ return ((struct rec*)a)->name[0]-((struct rec*)b)->name[0];}
static char pool[16][4]; static struct rec r[16];
static int *ctx; static int viactx(const void*a,const void*b){ return ctx[*(int*)a]-ctx[*(int*)b];}
static int talk(const void*a,const void*b){ if(*(int*)a==*(int*)b) printf("tie %d\n",*(int*)a); return *(int*)a-*(int*)b;}
static int die(const void*a,const void*b){ if(*(int*)a==*(int*)b) {fprintf(stderr,"dup %d\n",*(int*)a); exit(3);} return *(int*)a-*(int*)b;}
int main(void){
  for(int i=0;i<600;i++){ // RUNS
    for(int k=0;k<32;k++) scratch[k]=slow(i*32+k)%1000;
    qsort(scratch,32,4,cmp); printf("%d %d\n",scratch[0],scratch[9]);
  }
  for(int i=0;i<600;i++){ // RUNS
    for(int k=0;k<16;k++) r[k].key=k,r[k].name=pool[k],pool[k][0]=slow(i*32+k)%100;
    qsort(r,16,sizeof*r,byname); printf("%d %d\n",r[0].key,r[9].name[0]);
  }
  for(int i=0;i<600;i++){ // RUNS
    int ix[32],key[32]; for(int k=0;k<32;k++) ix[k]=k,key[k]=slow(i*32+k)%1000*32+k;
    ctx=key; qsort(ix,32,4,viactx); printf("%d %d\n",ix[0],ix[9]);
  }
  for(int i=0;i<600;i++){ // REFUSED: through a pointer
    int v[16]; for(int k=0;k<16;k++) v[k]=slow(i*32+k)%1000;
    qsort(v,16,4,talk); printf("%d\n",v[3]);
  }
  for(int i=0;i<6000;i++){ // REFUSED: through a pointer
    int v[16]; for(int k=0;k<16;k++) v[k]=slow(i*32+k)%100000;
    qsort(v,16,4,die); printf("%d\n",v[3]);
  }
}
