app:
	cd lib && $(CC) -c allocate.c matcher.c && $(AR) rcs libmatcher.a allocate.o matcher.o
	cd src && $(CC) -I../lib main.c -L../lib -lmatcher -o ../app
