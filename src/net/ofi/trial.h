/* The proof that auto asks of an adapter, which may be present and yet lead nowhere. */
#ifndef LARM_NET_OFI_TRIAL_H
#define LARM_NET_OFI_TRIAL_H

#include "net/ofi/state.h"

/* A server that has no links yet greets itself and reads its own beacon. False, with why, if not.
 */
bool larm_ofi_try_out(struct larm_ofi_endpoint *server, char *why, size_t capacity);

#endif
