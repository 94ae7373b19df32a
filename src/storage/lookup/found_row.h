/* found_row.h: what one memtable or file holds for one row. */
#pragma once
#include "row/row.h"

struct found_row {
	struct tombstone cover; /* The later of the partition's tombstone and a range's. */
	struct slice body;	/* Empty if the row is not there. */
};

#define NOTHING_FOUND ((struct found_row){NO_TOMBSTONE, {NULL, 0}})
