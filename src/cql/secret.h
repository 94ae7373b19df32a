/* secret.h: keeping passwords out of errors, traces and logs, also if a statement is malformed. */
#pragma once
#include "base/arena.h"

#define SECRET_SHOWN_AS "*******"

/** The offset from which @text may hold a password; its length if it holds none. */
size_t cql_secret_offset(struct slice text);
/** @text up to there, and then SECRET_SHOWN_AS. It is @text itself if there is no secret. */
struct slice cql_without_secret(struct arena *arena, struct slice text);
