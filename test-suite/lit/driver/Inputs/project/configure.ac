AC_INIT([shade], [1])
AC_PROG_CC
AC_PROG_CPP
AC_CHECK_HEADERS([stdio.h no_such_header.h])
AC_CHECK_FUNCS([fork no_such_function])
AC_SEARCH_LIBS([cbrt], [m])
AC_CHECK_SIZEOF([long])
AC_C_BIGENDIAN
AC_OUTPUT
