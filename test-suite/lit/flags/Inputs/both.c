int left(void), right(void);

int main(void) { return left() + right() + left(); }
