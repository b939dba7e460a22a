unsigned shade(unsigned seed);
