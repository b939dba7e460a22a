AC_INIT([matcher], [1])
AM_INIT_AUTOMAKE([foreign subdir-objects no-dependencies])
LT_INIT
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
