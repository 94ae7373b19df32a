/* page.h: one page of a SELECT: its rows in wire form, and when it ends. */
#pragma once
#include "query/select/scan.h"
#include "query/select/sorter.h"

struct page {
	const struct select *select;
	struct request *request;
	struct result *result;
	struct sorter *sorter; /* If set, rows go there first. */
	struct buffer rows;

	uint32_t limit;
	uint32_t per_partition_limit;
	uint32_t earlier_rows; /* On earlier pages, if there is a limit. */
	uint32_t room;	       /* For rows on this one. */
	bool is_paged;
	uint64_t started_ns;
};

/* These two take from @scan until it or the page ends. They yield. */
MUST_USE struct error *page_fill_with_rows(struct page *page, struct scan *scan);
/** A page ends only between groups, so the paging state carries no half-made aggregate. */
MUST_USE struct error *page_fill_with_groups(struct page *page, struct scan *scan);

MUST_USE struct error *page_add_row(struct page *page, const struct expr_context *row);
bool page_is_full(const struct page *page);
bool page_is_late(const struct page *page);
/** Fails once the client has left. An aggregate or an unpaged filter ends only with its table. */
MUST_USE struct error *page_check_client(const struct page *page);
/** End the page. The next one goes on after @progress, unless the limit is reached. */
void page_suspend(struct page *page, const struct progress *progress);
