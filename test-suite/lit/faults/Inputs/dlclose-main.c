// Loads and unloads a shared object, and outlives any thread that it leaves behind.

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) { void *h = dlopen(argv[1], RTLD_NOW); if (!h) return 2; dlclose(h); fflush(stdout); usleep(300000); puts("done"); }
