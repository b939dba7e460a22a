/* Hints for kpn, as statements. docs/hints.md says what each promises; a false one can change the
 * program's results, so check them with `kpn verify`. Without the plugin they do nothing. */
#ifndef KPN_H
#define KPN_H

#ifdef __clang__
#define KPN_NOTE_(text, pointer) ((void)__builtin_annotation((__UINTPTR_TYPE__)(pointer), text))
#else
#define KPN_NOTE_(text, pointer) ((void)sizeof(pointer))
#endif

/* These are about the innermost loop around them. The first two cover the pointer's whole object.
 */
#define KPN_SCRATCH(pointer) KPN_NOTE_("kpn:scratch:0:" #pointer, pointer)
#define KPN_FIFO(pointer) KPN_NOTE_("kpn:fifo:0:" #pointer, pointer)
#define KPN_DISJOINT(a, b)                                                                         \
  (KPN_NOTE_("kpn:disjoint:0:" #a ", " #b, a), KPN_NOTE_("kpn:disjoint:1:" #a ", " #b, b))
#define KPN_CARVED(a, b)                                                                           \
  (KPN_NOTE_("kpn:carved:0:" #a ", " #b, a), KPN_NOTE_("kpn:carved:1:" #a ", " #b, b))
#define KPN_REORDER() KPN_NOTE_("kpn:reorder:0:", 0)
#define KPN_READ_AHEAD() KPN_NOTE_("kpn:read_ahead:0:", 0)
#define KPN_NO_ABORT() KPN_NOTE_("kpn:no_abort:0:", 0)
#define KPN_LEAVE_ALONE() KPN_NOTE_("kpn:leave_alone:0:", 0)

/* A task ends here. */
#define KPN_CUT() KPN_NOTE_("kpn:cut:0:", 0)

/* The next call touches only these, as in KPN_EFFECTS("table, #1[64]", "#2[#3*4]"). */
#define KPN_EFFECTS(reads, writes) KPN_NOTE_("kpn:effects:0:" reads ";" writes, 0)

/* Names a device for the whole file, as in
 * KPN_DEVICE("adc", "ADC_SR, 0x40001000[4], rx, adc_read(), core = 0, batch = 16"). */
#define KPN_DEVICE(name, parts) KPN_NOTE_("kpn:device:0:" name ";" parts, 0)

#endif
