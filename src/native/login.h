/* login.h: the credentials of an AUTH_RESPONSE, in SASL's PLAIN form. */
#pragma once
#include "native/connection.h"

#define AUTHENTICATOR_NAME "org.apache.cassandra.auth.PasswordAuthenticator"

/** Give @connection its caller. A client may try again after an error. Yields. */
MUST_USE struct error *connection_log_in(struct connection *connection, struct arena *arena,
					 struct slice token);
