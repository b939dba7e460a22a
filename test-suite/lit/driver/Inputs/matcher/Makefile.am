AM_CPPFLAGS = -I$(srcdir)/lib
lib_LTLIBRARIES = libmatcher.la
libmatcher_la_SOURCES = lib/allocate.c lib/matcher.c
bin_PROGRAMS = app
app_SOURCES = src/main.c
app_LDADD = libmatcher.la
