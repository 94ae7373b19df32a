/* tool_tls.h: the TLS options that all the tools share. These need no running core. */
#pragma once
#include "runtime/tls.h"

#define TOOL_TLS_HELP                                                                              \
	"  --tls                     use TLS, and check the server's certificate and name\n"       \
	"  --tls-ca FILE             who signed it, if not one of the system's authorities\n"      \
	"  --tls-cert FILE           a client certificate; --tls-key FILE if its key is apart\n"   \
	"  --tls-no-verify           accept any server\n"

/**
 * Remove those options, with @prefix after their dashes, from @argv, and act on them and on their
 * MANTO_* variables. *@tls is NULL if there are none. @arena outlives it.
 */
MUST_USE struct error *tool_tls_take(struct arena *arena, int *argc, char **argv,
				     const char *prefix, struct tls **tls);
/** Whether @word is one of them, and the next word its value. */
bool tool_tls_takes_value(const char *word);
/** For SCOPED(). */
void tool_tls_release(struct tls **tls);
/** host_resolve(), after which the server must prove the name that was given. @tls may be NULL. */
MUST_USE struct error *tool_resolve(struct arena *arena, struct tls *tls, const char *host,
				    uint16_t default_port, struct address *address);
