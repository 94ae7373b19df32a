/* search_scan.h: a scan whose chunks come from a search. Its rows need no filter. */
#pragma once
#include "query/select/scan.h"

struct search_scan {
	struct search search;
	/* If it is ordered, each row is a partition of the chunk, and these are their orders. */
	struct reader orders;
	struct slice next_order;  /* That of the place where the chunk stopped, */
	struct buffer last_order; /* and a copy that outlasts the chunk. */
};

/** The rest of scan_open(). Yields. */
MUST_USE struct error *search_scan_open(struct scan *scan);
/** Fill the scan's chunk, within the limits of its command. Yields. */
MUST_USE struct error *search_scan_read(struct scan *scan);
