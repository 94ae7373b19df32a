/* credentials.h: what a session needs of a struct tls. Private to the runtime. */
#pragma once
#include <openssl/ssl.h>

#include "runtime/tls.h"

const struct tls_options *tls_options_of(const struct tls *tls);
/** Under the files as they were last read, for a connection with @peer. */
SSL *tls_new_ssl(struct tls *tls, struct address peer, bool is_server);
/** Whether a failed handshake is to be logged now. */
bool tls_may_log_failure(struct tls *tls);
/** Static text for OpenSSL's first queued error. Empties the queue. */
const char *tls_take_reason(void);
