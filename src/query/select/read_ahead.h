/*
 * read_ahead.h: the partitions of an IN, read in waves so that their round trips overlap. A wave
 * takes as many as the partitions seen so far suggest will be wanted, and will fit its bytes.
 */
#pragma once
#include "coordinator/multi_read.h"

enum {
	WAVE_PARTITIONS_MAX = 32
};

/** Zeroed, it has seen nothing. */
struct read_ahead {
	struct partition_read wave[WAVE_PARTITIONS_MAX];
	size_t next;
	size_t count;

	/* Then it begins with one partition: a wrong guess would be paid for on every page. */
	bool follows_page;
	/* Of the results that the scan has had. */
	uint64_t partitions;
	uint64_t rows;
	uint64_t bytes;
};

void read_ahead_free(struct read_ahead *ahead);

static inline bool
read_ahead_is_empty(const struct read_ahead *ahead)
{
	return ahead->next == ahead->count;
}

/**
 * While it is empty: read the first few of @request's partitions, unless one alone would do. Their
 * results aim at its bytes_max in all, and its reads are not used. Yields.
 */
void read_ahead_fill(struct read_ahead *ahead, struct coordinator *coordinator,
		     struct multi_read request);
/** The next partition's read, whose memory goes to @arena. NULL if that is left to the caller. */
const struct partition_read *read_ahead_take(struct read_ahead *ahead, struct arena *arena);
/** Learn from each result that the scan has, whoever read it. */
void read_ahead_note(struct read_ahead *ahead, const struct read_result *result,
		     bool begins_partition);
