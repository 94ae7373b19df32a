/* transfer.h: the three kinds of transfer. They run on core 0, and yield. */
#pragma once
#include "cli/transfer/arguments.h"
#include "cli/transfer/job/crew.h"

/** *@is_flawed is set if it came to its end, but rejected or left out something. */
typedef struct error *transfer_fn(struct arena *arena, const struct transfer_options *options,
				  struct crew *crew, bool *is_flawed);

MUST_USE transfer_fn load_file;
MUST_USE transfer_fn export_table;
MUST_USE transfer_fn copy_cluster;
