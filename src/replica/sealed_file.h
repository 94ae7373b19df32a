/* sealed_file.h: a small file with a version and a checksum, which is replaced whole. */
#pragma once
#include "base/error.h"

/** Atomically and durably. Yields. */
MUST_USE struct error *sealed_file_write(struct arena *arena, const char *path, struct slice body);
/** @body is null if the file is missing. EBADMSG if it is damaged. Yields. */
MUST_USE struct error *sealed_file_read(struct arena *arena, const char *path, struct slice *body);
