/* rows.h: the table ks.t of a story, as a client writes and reads it. The functions yield. */
#pragma once
#include "sim/stories/stage.h"

/**
 * Make it, with so many replicas in each data centre, and choose the stage's rows. It has a grace
 * of @grace seconds, and is compacted only when the story says so.
 */
void rows_create(struct stage *stage, unsigned in_first, unsigned in_second, unsigned grace);
/** On every node of the first data centre, with a grace of a second or none, and with all rows. */
void rows_create_filled(struct stage *stage);

/** A statement through @via, which must succeed. */
PRINTF(4, 5)
struct answer rows_run(struct stage *stage, struct machine *via, enum consistency level,
		       const char *format, ...);
/** One that may fail. */
PRINTF(4, 5)
enum outcome rows_try(struct stage *stage, struct machine *via, enum consistency level,
		      const char *format, ...);

/** The statements that insert @rows, for a batch. */
const char *rows_inserts(struct stage *stage, row_set rows);
void rows_insert(struct stage *stage, struct machine *via, enum consistency level, row_set rows);
/** With the least timestamp, so that any deletion shadows them. */
void rows_insert_old(struct stage *stage, struct machine *via, enum consistency level,
		     row_set rows);
/** With any kinds of tombstone. */
void rows_delete_only(struct stage *stage, struct machine *via, enum consistency level,
		      row_set rows);
/** All the doomed ones. */
void rows_delete(struct stage *stage, struct machine *via, enum consistency level);

/** Fail unless @answer has just @rows. @when ends the complaint. */
void rows_judge(struct stage *stage, const struct answer *answer, row_set rows, const char *when);
/** The same for a read of all partitions. */
void rows_expect(struct stage *stage, struct machine *via, enum consistency level, row_set rows,
		 const char *when);
/** Fail unless each node that is up shows just the kept rows, from its own copy if it has one. */
void rows_expect_kept(struct stage *stage, const char *when);
