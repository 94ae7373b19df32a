/*
 * lookup.h: reading one row, without streams.
 *
 * It asks the memtables and then the files, newest first, and stops when the rest can hold only
 * what is overwritten or deleted. Nearly every step of that would wait for memory. So a step only
 * starts the fetch that the next one needs, and the reader stands aside meanwhile. Each reader that
 * arrives takes a step for all those that wait.
 */
#pragma once
#include "row/read.h"
#include "storage/table_store.h"

/**
 * Answer a @command that has only_row, and wants no tombstones. @waiting is the store's list of
 * lookups. *@files is how many were asked for a block. Hold a reference to @table; if it is
 * dropped meanwhile, the result is void. Yields.
 */
MUST_USE struct error *lookup_row(struct list *waiting, struct table_store *table,
				  struct arena *arena, const struct read_command *command,
				  struct read_result *result, size_t *files);
