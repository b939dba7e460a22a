// Runs a command with stdout and stderr on a new terminal, and prints what appears there.

#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int screen, terminal, status;
  if (openpty(&screen, &terminal, 0, 0, 0))
    return 2;
  if (fork() == 0) {
    dup2(terminal, 1);
    dup2(terminal, 2);
    return execv(argv[1], argv + 1);
  }
  close(terminal);
  char block[4096];
  for (ssize_t bytes; (bytes = read(screen, block, sizeof block)) > 0;)
    write(1, block, bytes);
  wait(&status);
  return status != 0;
}
