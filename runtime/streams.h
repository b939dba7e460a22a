/* A run's streams: what may be read ahead, and how it is put back. */
#ifndef KPN_STREAMS_H
#define KPN_STREAMS_H

#include "port.h"

/* False if the run has to be declined. */
bool kpn1_streams_open(struct kpn_network *, bool may_fail);
/* What an open stream leads to; PORT_FILE_NULL for a null FILE *. */
struct port_file kpn1_streams_file(const struct kpn_stream *);
/* Takes the stdio locks of a task's streams, all or none, where that is safe. */
void kpn1_streams_lock(struct kpn_network *, kpn_word task);
void kpn1_streams_unlock(struct kpn_network *, kpn_word task);
/* False if reads from here on could not be undone. No rewind will go back past `oldest`, which may
 * be `marks` itself. */
bool kpn1_streams_mark(const struct kpn_network *, struct port_mark *marks,
                       const struct port_mark *oldest);
void kpn1_streams_rewind(const struct kpn_network *, const struct port_mark *);
void kpn1_streams_close(struct kpn_network *);

#endif
