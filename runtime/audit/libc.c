/* The bytes that libc's functions really touch. pass/src/audit/libc.rs says which of these goes
 * before or after each function, with what arguments. */
#include "audit.h"
#include <stdarg.h>

#define READ(start, bytes) kpn1_audit_read(source, (kpn_word)(start), bytes)
#define WRITE(start, bytes) kpn1_audit_write(source, (kpn_word)(start), bytes)

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_among(char c, const char *set) { return c && __builtin_strchr(set, c); }

/* With its terminator, unless that is past `most` bytes. */
__attribute__((noinline)) static size_t string_bytes(const char *string, size_t most) {
  size_t bytes = 0;
  while (string && bytes < most && string[bytes++])
    continue;
  return bytes;
}

/* A negative count is a failure. */
void kpn1_audit_read_items(const char *source, const void *start, intptr_t count, size_t size) {
  READ(start, start && count > 0 ? count * size : 0);
}

void kpn1_audit_write_items(const char *source, void *start, intptr_t count, size_t size) {
  WRITE(start, start && count > 0 ? count * size : 0);
}

void kpn1_audit_read_string(const char *source, const char *string, size_t most) {
  READ(string, string_bytes(string, most));
}

void kpn1_audit_write_string(const char *source, char *string) {
  WRITE(string, string_bytes(string, SIZE_MAX));
}

/* For snprintf, which returns the length that it wanted. */
void kpn1_audit_write_printed(const char *source, char *string, intptr_t length, size_t most) {
  if (length >= 0)
    WRITE(string, (size_t)length < most ? (size_t)length + 1 : most);
}

void kpn1_audit_append_string(const char *source, char *to, const char *from, size_t most) {
  size_t old = string_bytes(to, SIZE_MAX), added = string_bytes(from, most);
  READ(to, old);
  READ(from, added);
  WRITE(to + old - 1, added + (added == 0 || from[added - 1]));
}

void kpn1_audit_compare_strings(const char *source, const char *a, const char *b, size_t most) {
  size_t same = 0;
  while (same < most && a[same] && a[same] == b[same])
    same++;
  READ(a, same + (same < most));
  READ(b, same + (same < most));
}

void kpn1_audit_search_bytes(const char *source, const char *start, const char *found,
                             size_t most) {
  READ(start, found ? (size_t)(found - start) + 1 : most);
}

void kpn1_audit_search_string(const char *source, const char *string, const char *found) {
  READ(string, found ? (size_t)(found - string) + 1 : string_bytes(string, SIZE_MAX));
}

/* For strspn and strcspn. */
void kpn1_audit_read_prefix(const char *source, const char *string, size_t length) {
  READ(string, length + 1);
}

/* As much as every function that parses a number looks at, in any base. */
void kpn1_audit_read_number(const char *source, const char *string) {
  const char *end = string;
  while (is_among(*end, " \t\n\v\f\r"))
    end++;
  end += is_among(*end, "+-");
  while (is_digit(*end))
    end++;
  READ(string, end - string + 1);
}

void kpn1_audit_aligned_allocation(const char *source, void **place, intptr_t error, size_t bytes) {
  if (error)
    return;
  WRITE(place, sizeof *place);
  kpn1_audit_allocation(*place, 1, bytes);
}

void kpn1_audit_duplicate(const char *source, char *copy) {
  (void)source;
  if (copy)
    kpn1_audit_allocation(copy, 1, string_bytes(copy, SIZE_MAX));
}

/* For getline and getdelim. */
void kpn1_audit_write_line(const char *source, char **line, intptr_t length) {
  READ(line, sizeof *line);
  if (length >= 0)
    WRITE(*line, length + 1);
}

static size_t take_number(const char **format) {
  size_t number = 0;
  while (is_digit(**format))
    number = 10 * number + (*(*format)++ - '0');
  return number;
}

/* The size of the integer that a conversion's length stands for. `L` gives a long double's. */
static size_t take_length(const char **format) {
  size_t bytes = sizeof(int);
  for (; is_among(**format, "hlLqjzt"); ++*format)
    bytes = **format == 'h' ? bytes / 2 : **format == 'L' ? sizeof(long double) : sizeof(long);
  return bytes;
}

/* Both parsers stop at what they do not know, such as numbered arguments. */
void kpn1_audit_print_list(const char *source, const char *format, va_list given) {
  va_list rest;
  va_copy(rest, given);
  kpn1_audit_read_string(source, format, SIZE_MAX);
  while (format && (format = __builtin_strchr(format, '%'))) {
    for (format++; is_among(*format, "-+ #0'*") || is_digit(*format); format++)
      if (*format == '*')
        (void)va_arg(rest, int);
    size_t most = SIZE_MAX;
    if (format[0] == '.' && format[1] == '*') {
      most = va_arg(rest, int);
      format += 2;
    } else if (format[0] == '.') {
      format++;
      most = take_number(&format);
    }
    size_t bytes = take_length(&format);
    char conversion = *format++;
    if (conversion == 's' && bytes == sizeof(int))
      kpn1_audit_read_string(source, va_arg(rest, const char *), most);
    else if (conversion == 'n')
      WRITE(va_arg(rest, void *), bytes);
    else if (is_among(conversion, "aAeEfFgG") && bytes == sizeof(long double))
      (void)va_arg(rest, long double);
    else if (is_among(conversion, "aAeEfFgG"))
      (void)va_arg(rest, double);
    else if (is_among(conversion, "diouxXcps"))
      (void)va_arg(rest, long);
    else if (!is_among(conversion, "%m"))
      break;
  }
  va_end(rest);
}

void kpn1_audit_print(const char *source, const char *format, ...) {
  va_list rest;
  va_start(rest, format);
  kpn1_audit_print_list(source, format, rest);
  va_end(rest);
}

/* After the call, which has stored `stored` values. */
void kpn1_audit_scan(const char *source, intptr_t stored, const char *format, ...) {
  va_list rest;
  va_start(rest, format);
  while (stored > 0 && (format = __builtin_strchr(format, '%'))) {
    bool is_skipped = *++format == '*';
    format += is_skipped;
    size_t width = take_number(&format), bytes = take_length(&format);
    char conversion = *format++;
    if (!is_among(conversion, "diouxXaAeEfFgGpncs[%"))
      break;
    if (conversion == '[') {
      format += *format == '^';
      if (!*format || !(format = __builtin_strchr(format + 1, ']')))
        break;
    }
    if (is_skipped || conversion == '%')
      continue;
    char *place = va_arg(rest, char *);
    if (is_among(conversion, "s["))
      bytes = string_bytes(place, SIZE_MAX);
    else if (conversion == 'c')
      bytes = width ? width : 1;
    else if (conversion == 'p' || (bytes > sizeof(long) && is_among(conversion, "diouxXn")))
      bytes = sizeof(long);
    WRITE(place, bytes);
    stored -= conversion != 'n';
  }
  va_end(rest);
}
