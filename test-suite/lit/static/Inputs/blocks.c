/* A do-while whose end depends on data, passing blocks through arrays. */
struct packet {
  int is_last;
  unsigned words[24];
};
static struct packet received[600], decoded[600];
static unsigned seed = 7, left = 500;
unsigned check;

void receive(void) {
  int n = 0;
  do {
    received[n].is_last = --left == 0;
    for (int k = 0; k < 24; k++)
      received[n].words[k] = seed = seed * 69069 + 1;
    if (!received[n].is_last) {
      for (int k = 0; k < 24; k++) {
        unsigned sum = 0;
        for (int j = 0; j < 24; j++)
          sum += received[n].words[j] * (j * k % 13u);
        decoded[n].words[k] = sum;
      }
      for (int k = 0; k < 24; k++)
        check = check * 33 + decoded[n].words[k];
    }
  } while (!received[n++].is_last);
}
