// Names of POSIX and glibc, as variables or as functions that must never be called.

#ifdef FUNCTIONS
#define OWN(name)                                                                                  \
  void name(void) { __builtin_trap(); }
#else
#define OWN(name) __attribute__((used)) int name = 1;
#endif

OWN(sysconf)
OWN(syscall)
OWN(mmap)
OWN(mmap64)
OWN(munmap)
OWN(fstat)
OWN(fstat64)
OWN(lseek)
OWN(lseek64)
OWN(fileno)
OWN(ftello64)
OWN(fgetpos64)
OWN(getpagesize)
OWN(getauxval)
OWN(clock_gettime)
OWN(sigaction)
OWN(sigfillset)
OWN(flockfile)
OWN(ftrylockfile)
OWN(secure_getenv)
OWN(uselocale)
OWN(dlsym)
#ifndef BUT_THREADS
OWN(pthread_create)
OWN(pthread_join)
OWN(pthread_sigmask)
OWN(pthread_attr_setstacksize)
#endif
