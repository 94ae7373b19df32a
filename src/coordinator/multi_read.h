/* multi_read.h: the same read of several partitions, side by side. */
#pragma once
#include "coordinator/coordinator.h"

/** Zeroed to begin with. The caller frees the arena, which holds the result or the error. */
struct partition_read {
	struct arena arena;
	bool is_done;
	struct error *error;
	struct read_result result;
};

struct multi_read {
	const struct table *table;
	const struct read_command *command; /* With no cursor. Its partition does not matter. */
	enum consistency consistency;
	const struct slice *partitions;
	struct partition_read *reads; /* One for each partition. */
	size_t count;
	/* The first read is always done. Of the others, those that would pass this are not. */
	size_t bytes_max;
};

/** coordinator_read() for each partition. Yields. */
void coordinator_read_partitions(struct coordinator *coordinator, const struct multi_read *request);
