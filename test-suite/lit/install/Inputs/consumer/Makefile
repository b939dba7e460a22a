PACKAGE := kpn-lto
CC      := $(shell pkg-config --variable=clang $(PACKAGE))
CFLAGS  := -O2 -Werror $(shell pkg-config --cflags $(PACKAGE))
LDFLAGS := -O2 -Werror $(shell pkg-config --libs $(PACKAGE))

main: main.o shade.o
