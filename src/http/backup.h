/* backup.h: the endpoints behind `manto backup` and `manto restore`. Their bodies are binary. */
#pragma once
#include "http/admin.h"

/** A block of rows may end with the largest value that there can be. */
#define RESTORE_BODY_BYTES_MAX (32 * MIB)

/** tag, only, new, partial -> a backup_plan */
MUST_USE struct error *backup_serve_plan(struct admin_call *call);
/** node, tag, table, salt, offset -> the next bytes of that file */
MUST_USE struct error *backup_serve_file(struct admin_call *call);
/** A restore_order -> what restore_definitions() answers */
MUST_USE struct error *restore_serve_definitions(struct admin_call *call);
/** table, generation, consistency by its number, and an image -> nothing */
MUST_USE struct error *restore_serve_rows(struct admin_call *call);
