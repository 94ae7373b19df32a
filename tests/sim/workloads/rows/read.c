/* read.c: random reads, whose pages are joined and turned into sightings for the model. */
#include "native/wire/notation.h"
#include "row/murmur3.h"
#include "sim/workloads/rows/rows.h"

enum {
	NO_LIMIT = 1000,
	PAGES_MAX = 10000,
};

struct seen_row {
	int partition;
	int row; /* STATIC_ROW if the partition has nothing else. */
	int32_t shows[SLOTS];
	int32_t static_shows[SLOTS];
};

struct reading {
	struct session *session;
	struct rows *rows;
	struct statement statement;
	int partitions[PARTITIONS_MAX]; /* In the order of the answer. */
	int partition_count;
	struct row_range range;
	bool is_reversed;
	size_t limit;
	size_t partition_limit;

	uint64_t sent_at;
	unsigned pages;
	VEC(struct seen_row) seen;
	size_t seen_checked;
};

__attribute__((noreturn)) static void
fail_reading(const struct reading *reading, const char *complaint)
{
	fail(reading->session->run, "rows: %s, in the answer to %s sent at %.6f", complaint,
	     reading->statement.text, seconds(reading->sent_at));
}

static int32_t
decode_int(const struct reading *reading, struct slice value)
{
	if (value.len != sizeof(int32_t))
		fail_reading(reading, "a value is not an int");
	return (int32_t)load_be32(value.ptr);
}

static int
decode_below(const struct reading *reading, struct slice value, int bound)
{
	int32_t key = decode_int(reading, value);
	if (key < 0 || key >= bound)
		fail_reading(reading, "a key was never written");
	return key;
}

static int32_t
decode_id(const struct reading *reading, struct slice value)
{
	return slice_is_null(value) ? SHOWS_NULL : decode_int(reading, value);
}

static void
decode_elements(const struct reading *reading, struct slice value, bool is_map, int32_t *shows)
{
	struct reader in = reader_of(value);
	for (uint32_t left = reader_be32(&in); left > 0; left--) {
		int element = decode_below(reading, wire_read_bytes(&in), ELEMENTS);
		shows[element] = is_map ? decode_int(reading, wire_read_bytes(&in)) : SHOWS_PRESENT;
	}
}

static int32_t
decode_list(const struct reading *reading, struct slice value)
{
	if (slice_is_null(value))
		return SHOWS_NULL;
	struct reader in = reader_of(value);
	uint32_t count = reader_be32(&in);
	int32_t id = decode_int(reading, wire_read_bytes(&in));
	if (count != 2 || decode_int(reading, wire_read_bytes(&in)) != -id)
		fail_reading(reading, "a list is not one write's");
	return id;
}

static int32_t
decode_text(const struct reading *reading, struct slice value)
{
	struct arena *arena = &reading->session->arena;
	if (slice_is_null(value))
		return SHOWS_NULL;
	int32_t id = (int32_t)strtol(arena_string(arena, value), NULL, 10);
	if (!slice_equal(value, text_of_write(arena, id)))
		fail_reading(reading, "a text is not what was written");
	return id;
}

static struct seen_row
decode_row(const struct reading *reading, const struct answer *answer, size_t at)
{
	struct seen_row seen = {
		decode_below(reading, answer_value(answer, at, "k"), PARTITIONS_MAX), STATIC_ROW};
	seen.static_shows[SLOT_INT] = decode_id(reading, answer_value(answer, at, "si"));
	decode_elements(reading, answer_value(answer, at, "sm"), true,
			&seen.static_shows[SLOT_MAP]);
	if (!slice_is_null(answer_value(answer, at, "g")))
		seen.row = decode_below(reading, answer_value(answer, at, "g"), GROUPS) *
				   ROWS_PER_GROUP +
			   place_of(decode_below(reading, answer_value(answer, at, "p"),
						 ROWS_PER_GROUP));
	seen.shows[SLOT_INT] = decode_id(reading, answer_value(answer, at, "i"));
	seen.shows[SLOT_ALTERED] = decode_id(reading, answer_value(answer, at, "altered"));
	/* Until the nodes agree on the schema, one of them may not have the column. */
	if (seen.row != STATIC_ROW && !answer_has_column(answer, "altered") &&
	    model_altered_since(&reading->rows->model, answer->sent_at))
		seen.shows[SLOT_ALTERED] = SHOWS_ANYTHING;
	seen.shows[SLOT_TEXT] = decode_text(reading, answer_value(answer, at, "t"));
	seen.shows[SLOT_LIST] = decode_list(reading, answer_value(answer, at, "l"));
	decode_elements(reading, answer_value(answer, at, "s"), false, &seen.shows[SLOT_SET]);
	decode_elements(reading, answer_value(answer, at, "m"), true, &seen.shows[SLOT_MAP]);
	return seen;
}

static bool
is_all_null(const int32_t *shows)
{
	for (int slot = 0; slot < SLOTS; slot++)
		if (shows[slot] != SHOWS_NULL)
			return false;
	return true;
}

static bool
fetch_pages(struct reading *reading)
{
	struct session *session = reading->session;
	do {
		struct answer answer = session_send(session, &reading->statement);
		if (answer.outcome != OUTCOME_DONE)
			return false;
		if (reading->pages++ == 0)
			reading->sent_at = answer.sent_at;
		size_t page_size = (size_t)reading->statement.page_size;
		if (reading->pages > PAGES_MAX || answer.reply.row_count > (page_size ?: NO_LIMIT))
			fail_reading(reading, "a page is too long, or the pages do not end");
		for (size_t i = 0; i < answer.reply.row_count; i++)
			vec_push(&session->arena, &reading->seen, decode_row(reading, &answer, i));
		reading->statement.paging_state = answer.reply.paging_state;
		if (chance(session->run, 4))
			session_choose_machine(session);
	} while (!slice_is_null(reading->statement.paging_state));
	return true;
}

/* Whether the whole partition must be as of one instant. Otherwise each row must. */
static bool
is_one_snapshot(const struct reading *reading)
{
	if (reading->partition_count > 1 || reading->pages > 1)
		return false;
	/* A read repair copies part of a write, and a short read asks again. */
	return reading->session->run->machine_count == 1 ||
	       (!reading->rows->model.repairs_on_read && reading->limit == NO_LIMIT &&
		reading->statement.page_size == 0);
}

/* @shows is NULL for a row that is absent. */
static void
sight_row(const struct reading *reading, struct sighting *sighting, int row, const int32_t *shows)
{
	int32_t slots[SLOTS] = {0};
	if (shows != NULL)
		memcpy(slots, shows, sizeof(slots));
	if (shows != NULL && row != STATIC_ROW) {
		/* A column added after the read was planned keeps a row alive, yet is not shown. */
		bool needs_marker = is_all_null(shows) &&
				    !model_altered_since(&reading->rows->model, sighting->sent_at);
		slots[SLOT_MARKER] = needs_marker ? SHOWS_PRESENT : SHOWS_ANYTHING;
	}
	if (sighting->has_row[row] && memcmp(sighting->shows[row], slots, sizeof(slots)) != 0)
		fail_reading(reading, "the static cells differ between rows");
	memcpy(sighting->shows[row], slots, sizeof(slots));
	sighting->has_row[row] = true;
	if (!is_one_snapshot(reading)) {
		model_check(&reading->rows->model, sighting);
		sighting->has_row[row] = false;
	}
}

/* The next row of the answer if it is this one, and otherwise NULL. */
static const struct seen_row *
take_row(struct reading *reading, int partition, int row)
{
	if (reading->seen_checked == reading->seen.count)
		return NULL;
	const struct seen_row *seen = &reading->seen.items[reading->seen_checked];
	if (seen->partition != partition || seen->row != row)
		return NULL;
	reading->seen_checked++;
	return seen;
}

static void
check_partition(struct reading *reading, int partition)
{
	struct sighting sighting = {partition, reading->statement.consistency, reading->sent_at,
				    now(reading->session->run)};
	struct row_range range = reading->range;
	size_t start = reading->seen_checked;
	size_t end = MIN(reading->limit, start + reading->partition_limit);
	for (int i = range.first; i < range.end && reading->seen_checked < end; i++) {
		int row = reading->is_reversed ? range.first + range.end - 1 - i : i;
		const struct seen_row *seen = take_row(reading, partition, row);
		sight_row(reading, &sighting, row, seen ? seen->shows : NULL);
		if (seen != NULL)
			sight_row(reading, &sighting, STATIC_ROW, seen->static_shows);
	}
	if (reading->seen_checked == start && range.restriction[0] == '\0') {
		const struct seen_row *seen = take_row(reading, partition, STATIC_ROW);
		if (seen != NULL && (is_all_null(seen->static_shows) || !is_all_null(seen->shows)))
			fail_reading(reading, "a row with no key is not just its static cells");
		sight_row(reading, &sighting, STATIC_ROW, seen ? seen->static_shows : NULL);
	}
	if (is_one_snapshot(reading)) {
		sim_tally(reading->session->run->sim, "checked: a partition in one instant");
		model_check(&reading->rows->model, &sighting);
	}
}

static void
read_and_check(struct reading *reading)
{
	if (!fetch_pages(reading))
		return;
	if (reading->pages > 1)
		sim_tally(reading->session->run->sim, "checked: joined pages");
	for (int i = 0; i < reading->partition_count && reading->seen_checked < reading->limit; i++)
		check_partition(reading, reading->partitions[i]);
	if (reading->seen_checked < reading->seen.count)
		fail_reading(reading,
			     "a row is repeated, out of order, unasked for or over the limit");
}

static int
compare_tokens(const void *a, const void *b)
{
	uint8_t left[4], right[4];
	store_be32(left, (uint32_t) * (const int *)a);
	store_be32(right, (uint32_t) * (const int *)b);
	return COMPARE(murmur3_hash(slice_of(left, 4)), murmur3_hash(slice_of(right, 4)));
}

static struct reading
plan_partition_read(struct session *session, struct rows *rows, enum consistency consistency,
		    int partition)
{
	const char *text =
		arena_printf(&session->arena, "SELECT * FROM ks.rows WHERE k = %d", partition);
	return (struct reading){
		session, rows,		{text, consistency}, {partition},
		1,	 {0, ROWS, ""}, .limit = NO_LIMIT,   .partition_limit = NO_LIMIT};
}

static struct reading
plan_scan(struct session *session, struct rows *rows, enum consistency consistency)
{
	struct reading reading = plan_partition_read(session, rows, consistency, 0);
	reading.statement.text = "SELECT * FROM ks.rows";
	reading.partition_count = rows->partition_count;
	for (int i = 0; i < rows->partition_count; i++)
		reading.partitions[i] = i;
	qsort(reading.partitions, (size_t)rows->partition_count, sizeof(int), compare_tokens);
	return reading;
}

static void
add_clauses(struct reading *reading)
{
	struct run *run = reading->session->run;
	struct buffer text = buffer_in(&reading->session->arena);
	buffer_put_string(&text, reading->statement.text);
	if (reading->partition_count == 1) {
		if (chance(run, 2))
			reading->range = range_at_random(reading->session);
		reading->is_reversed = chance(run, 2);
		buffer_printf(&text, "%s%s", reading->range.restriction,
			      reading->is_reversed ? " ORDER BY g DESC, p ASC" : "");
	} else if (chance(run, 3)) {
		reading->partition_limit = 1 + pick(run, 4);
		buffer_printf(&text, " PER PARTITION LIMIT %zu", reading->partition_limit);
	}
	if (chance(run, 3)) {
		reading->limit = 1 + pick(run, 4 * (uint64_t)reading->partition_count);
		buffer_printf(&text, " LIMIT %zu", reading->limit);
	}
	reading->statement.text = buffer_string(&text);
}

static void
use_prepared(struct reading *reading)
{
	struct session *session = reading->session;
	struct prepared_read *prepared =
		&reading->rows->prepared[session->index][reading->partitions[0]];
	if (slice_is_null(prepared->statement.text))
		prepared->statement.text =
			arena_copy(&session->run->arena, slice_of_string(reading->statement.text));
	reading->statement.prepared = prepared;
}

void
rows_read(struct session *session, struct rows *rows)
{
	struct run *run = session->run;
	enum consistency consistency =
		!chance(run, 4) ? CONSISTENCY_QUORUM
				: pick_among(run, enum consistency, CONSISTENCY_ONE,
					     CONSISTENCY_LOCAL_QUORUM, CONSISTENCY_ALL);
	struct reading reading =
		chance(run, 8) ? plan_scan(session, rows, consistency)
			       : plan_partition_read(session, rows, consistency,
						     (int)pick(run, rows->partition_count));
	if (reading.partition_count == 1 && chance(run, 3))
		use_prepared(&reading);
	else
		add_clauses(&reading);
	if (chance(run, 3))
		reading.statement.page_size =
			1 + (int32_t)pick(run, 4 * (uint64_t)reading.partition_count);
	read_and_check(&reading);
}

void
rows_read_all(struct session *session, struct rows *rows)
{
	struct reading reading = plan_scan(session, rows, CONSISTENCY_ALL);
	reading.statement.page_size = 1 + (int32_t)pick(session->run, 8);
	read_and_check(&reading);
	for (int partition = 0; partition < rows->partition_count; partition++) {
		reading = plan_partition_read(session, rows, CONSISTENCY_ALL, partition);
		read_and_check(&reading);
	}
}
