program: main.o libshade.a
	$(CC) $(CFLAGS) main.o -L. -lshade -o $@

libshade.a: shade.o
	$(AR) rcs $@ $^
