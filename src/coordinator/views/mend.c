#include "coordinator/views/mend.h"

#include "coordinator/repair/state.h"
#include "row/reconcile.h"

enum {
	/* What expires this soon counts as gone, as a replica whose clock is ahead may think so. */
	EXPIRY_MARGIN_SECONDS = 10
};

struct comparison {
	struct mend *mend;
	struct arena *arena;
	int64_t now;
	struct view_row row;

	/* The base row, without what is shadowed. */
	struct slice base;
	struct tombstone deletion;
	/* If it calls for a view row: */
	bool is_due;
	struct view_key key;
	struct cell key_cell;
};

static struct comparison
comparison_begin(struct mend *mend, struct arena *arena)
{
	return (struct comparison){
		mend,
		arena,
		clock_wall_us() / 1000000,
		{arena, mend->coordinator->cluster->partitioner, mend->base, mend->view}};
}

static bool
has_versions(const struct comparison *comparison)
{
	return comparison->mend->view->view->key_column != VIEW_NO_KEY_COLUMN;
}

static struct row_header
header_of(struct slice body)
{
	struct row_reader row;
	row_reader_open(&row, body);
	return row.header;
}

static struct error *
ask_replicas(const struct comparison *comparison, const struct table *table,
	     const struct read_command *command, struct row_stream **merged)
{
	struct coordinator *coordinator = comparison->mend->coordinator;
	struct cluster *cluster = coordinator->cluster;
	struct arena *arena = comparison->arena;
	const struct placement *placement = cluster_state_placement(cluster->state, table);
	if (placement == NULL)
		return replica_table_gone(arena);
	if (placement->is_changing)
		return error_os(arena, EAGAIN, "its ranges are moving");
	uint64_t placement_position = cluster->state->placement_position;
	const struct replica_set *set = placement_replicas(placement, command->partition);
	node_vec nodes = {0};
	for (size_t i = 0; i < set->count; i++)
		vec_push(arena, &nodes, set->nodes[i]);

	struct buffer message = message_of_read(arena, command, UINT64_MAX);
	VEC(struct row_stream *) answers = {0};
	vec_for_each(node, &nodes) {
		struct slice reply;
		struct error *error = repair_call_until(
			coordinator->repair, arena,
			destination_of(cluster, *node, command->partition), VERB_REPLICA,
			buffer_slice(&message),
			deadline_after_ms(coordinator->config.read_request_timeout_ms), &reply);
		if (error != NULL)
			return error_prefix(arena, error, "%s",
					    cluster_member_name(cluster, *node).text);
		struct read_result result;
		struct reader in = reader_of(reply);
		read_result_read(&in, false, &result);
		if (!reader_finished(&in))
			return message_malformed(arena);
		vec_push(arena, &answers, image_stream(arena, result.image, false));
	}
	if (cluster->state->placement_position != placement_position)
		return error_os(arena, ESTALE, "the ring has changed");
	*merged = stream_merge(arena, answers.items, answers.count, false);
	return NULL;
}

/* With its tombstones, and in @cover that of its partition or range. No replica is repaired. */
static struct error *
read_row(const struct comparison *comparison, const struct table *table, struct slice partition,
	 struct slice position, struct slice *body, struct tombstone *cover)
{
	struct arena *arena = comparison->arena;
	struct position_range range = {position_with_kind(arena, position, POSITION_BEFORE),
				       position_with_kind(arena, position, POSITION_AFTER)};
	struct read_command command = {table->id,
				       table->generation,
				       comparison->now,
				       partition,
				       .ranges = &range,
				       .range_count = 1,
				       .with_tombstones = true,
				       .row_limit = READ_NO_LIMIT,
				       .partition_row_limit = READ_NO_LIMIT,
				       .byte_limit = READ_NO_LIMIT};
	SCOPED(stream_close) struct row_stream *stream = NULL;
	TRY(ask_replicas(comparison, table, &command, &stream));
	*body = SLICE_EMPTY;
	*cover = NO_TOMBSTONE;
	TRY(stream->ops->seek_partition(stream, partition));
	if (slice_is_null(stream->partition))
		return NULL;
	TRY(stream->ops->seek(stream, position));
	*cover = tombstone_max(stream->partition_tombstone, stream->range_tombstone);
	if (slice_equal(stream->fragment.position, position))
		*body = arena_copy(arena, stream->fragment.body);
	return NULL;
}

static struct error *
read_view_row(const struct comparison *comparison, struct view_key key, struct slice *body)
{
	struct tombstone none;
	return read_row(comparison, comparison->mend->view, key.partition, key.position, body,
			&none);
}

static struct error *
read_base_row(struct comparison *comparison, struct slice partition, struct slice position)
{
	const struct mend *mend = comparison->mend;
	struct slice body;
	struct tombstone cover;
	TRY(read_row(comparison, mend->base, partition, position, &body, &cover));
	struct row_scratch scratch = row_scratch_in(comparison->arena);
	struct row_filter filter = {mend->base, comparison->now, cover, PURGE_NOTHING};
	bool is_live;
	comparison->base = row_apply_filter(&scratch, body, &filter, &is_live);
	comparison->deletion = tombstone_max(cover, header_of(comparison->base).deletion);
	struct cell *cell = &comparison->key_cell;
	comparison->is_due =
		is_live &&
		view_row_enter(&comparison->row, partition, position,
			       header_of(body).original_key) &&
		(!has_versions(comparison) ||
		 (view_key_cell(mend->view, comparison->base, cell) && cell->kind == CELL_VALUE)) &&
		view_row_key(&comparison->row, cell->value, &comparison->key) == NULL;
	return NULL;
}

/* The view row for the base row @body. */
static mutation_vec
put(const struct comparison *comparison, struct slice body, struct tombstone deletion)
{
	mutation_vec updates = {0};
	view_row_put(&comparison->row, comparison->key,
		     has_versions(comparison) ? &comparison->key_cell : NULL, body, deletion,
		     &updates);
	return updates;
}

static struct slice
apply(const struct comparison *comparison, struct slice body, mutation_vec updates)
{
	struct row_scratch scratch = row_scratch_in(comparison->arena);
	vec_for_each(update, &updates) {
		struct image_reader image = image_reader_of(update->image);
		struct fragment row;
		if (image_next_partition(&image) && image_next_fragment(&image, &row))
			body = row_merge(&scratch, body, row.body);
	}
	return body;
}

/* What a client sees of a view row from now on, but for timestamps. Empty if nothing. */
static struct slice
appearance(const struct comparison *comparison, struct slice body)
{
	struct row_scratch scratch = row_scratch_in(comparison->arena);
	struct row_filter filter = {comparison->mend->view, comparison->now + EXPIRY_MARGIN_SECONDS,
				    NO_TOMBSTONE, PURGE_NOTHING, .live_only = true};
	bool is_live;
	struct row_reader row;
	row_reader_open(&row, row_apply_filter(&scratch, body, &filter, &is_live));
	if (!is_live)
		return SLICE_EMPTY;
	struct buffer out = buffer_in(comparison->arena);
	buffer_put_u8(&out, row.header.liveness.timestamp != NO_TIMESTAMP);
	buffer_put_le64(&out, (uint64_t)row.header.liveness.expires_at);
	for (struct cell cell; row_reader_next(&row, &cell);) {
		buffer_put_varint(&out, cell.column);
		buffer_put_le64(&out, (uint64_t)cell.time);
		buffer_put_sized(&out, cell.path);
		buffer_put_sized(&out, cell.value);
	}
	return buffer_slice(&out);
}

static bool
look_alike(const struct comparison *comparison, struct slice a, struct slice b)
{
	return slice_equal(appearance(comparison, a), appearance(comparison, b));
}

static int64_t
latest_timestamp(struct slice body)
{
	struct row_summary summary = ROW_SUMMARY_EMPTY;
	row_summary_add(&summary, body);
	return summary.max_timestamp;
}

/* Whatever is deleted here is something that the base no longer shows. */
static void
remove_row(struct comparison *comparison, struct view_key key, struct slice shown)
{
	struct mend *mend = comparison->mend;
	struct row_header header = header_of(shown);
	if (header.liveness.is_version) {
		struct cell version = {.timestamp = header.liveness.timestamp,
				       .time = header.liveness.expires_at,
				       .ttl = header.liveness.ttl};
		view_row_end(&comparison->row, key, &version, version.timestamp, comparison->now,
			     &mend->updates);
		return;
	}
	comparison->key = key;
	mend->updates = put(comparison, comparison->base, comparison->deletion);
	if (appearance(comparison, apply(comparison, shown, mend->updates)).len > 0)
		mend->updates = put(comparison, SLICE_EMPTY,
				    (struct tombstone){latest_timestamp(shown), comparison->now});
}

/* The base row's live parts, with timestamps after @timestamp. */
static struct slice
restamped_base(const struct comparison *comparison, int64_t timestamp)
{
	struct row_reader row;
	row_reader_open(&row, comparison->base);
	struct row_header header = ROW_HEADER_EMPTY;
	header.liveness = row.header.liveness;
	if (header.liveness.timestamp != NO_TIMESTAMP)
		header.liveness.timestamp = MAX(header.liveness.timestamp, timestamp + 1);
	VEC(struct cell) cells = {0};
	for (struct cell cell; row_reader_next(&row, &cell);) {
		cell.timestamp = MAX(cell.timestamp, timestamp + 1);
		if (cell.kind == CELL_VALUE)
			vec_push(comparison->arena, &cells, cell);
	}
	struct buffer body = buffer_in(comparison->arena);
	row_encode(&body, &header, cells.items, cells.count);
	return buffer_slice(&body);
}

/* The view holds a lost write that beats the base's own timestamps. */
static void
restamp_row(struct comparison *comparison, struct slice shown)
{
	struct row_header header = header_of(shown);
	int64_t lost = has_versions(comparison)
			       ? MAX(MAX(header.liveness.timestamp, header.view_deletion.timestamp),
				     header.deletion.timestamp)
			       : latest_timestamp(shown);
	if (lost == INT64_MAX)
		return;
	RARE_PATH("views: a row is restamped");
	struct mend *mend = comparison->mend;
	mend->is_restamped = true;
	comparison->key_cell.timestamp = MAX(comparison->key_cell.timestamp, lost + 1);
	mend->updates = has_versions(comparison)
				? put(comparison, comparison->base, comparison->deletion)
				: put(comparison, restamped_base(comparison, lost),
				      (struct tombstone){lost, comparison->now});
}

/* Sets the partition and position of the base row that a view row stands for. */
static struct error *
find_base_key(const struct comparison *comparison, struct view_key key, struct view_key *found)
{
	const struct table *base = comparison->mend->base, *view = comparison->mend->view;
	struct arena *arena = comparison->arena;
	enum partitioner partitioner = comparison->row.partitioner;
	size_t count = view->partition_key_count + view->clustering_count;
	struct slice *in_view = arena_array(arena, struct slice, count);
	struct slice *in_base = arena_array(arena, struct slice, count);
	if (!partition_decode(partitioner, view, key.partition, in_view) ||
	    !position_decode(arena, view, key.position, key.original,
			     in_view + view->partition_key_count))
		return error_corrupt(arena, "%s.%s has a malformed key", view->keyspace,
				     view->name);
	for (size_t i = 0; i < count; i++)
		if (view->columns[i].id != view->view->key_column)
			in_base[table_column_by_id(base, view->columns[i].id)->index] = in_view[i];
	found->position = position_encode(arena, base, in_base + base->partition_key_count,
					  base->clustering_count, POSITION_ROW);
	return partition_encode(arena, partitioner, base, in_base, &found->partition);
}

static struct error *
mend_at(struct mend *mend, struct arena *arena, struct view_key key)
{
	struct comparison comparison = comparison_begin(mend, arena);
	struct slice shown;
	struct view_key in_base;
	TRY(read_view_row(&comparison, key, &shown));
	TRY(find_base_key(&comparison, key, &in_base));
	TRY(read_base_row(&comparison, in_base.partition, in_base.position));

	bool is_due = comparison.is_due && slice_equal(comparison.key.partition, key.partition) &&
		      slice_equal(comparison.key.position, key.position);
	mutation_vec plain =
		is_due ? put(&comparison, comparison.base, comparison.deletion) : (mutation_vec){0};
	struct slice due = apply(&comparison, SLICE_EMPTY, plain);
	if (look_alike(&comparison, shown, due))
		return NULL;
	if (appearance(&comparison, due).len == 0)
		remove_row(&comparison, key, shown);
	else if (look_alike(&comparison, apply(&comparison, shown, plain), due))
		mend->updates = plain;
	else
		restamp_row(&comparison, shown);
	return NULL;
}

struct error *
mend_view_row(struct mend *mend, struct arena *arena, struct slice partition, struct fragment row)
{
	return mend_at(
		mend, arena,
		(struct view_key){partition, row.position, header_of(row.body).original_key});
}

struct error *
mend_base_row(struct mend *mend, struct arena *arena, struct slice partition, struct fragment row)
{
	struct comparison comparison = comparison_begin(mend, arena);
	TRY(read_base_row(&comparison, partition, row.position));
	if (!comparison.is_due)
		return NULL;
	struct slice shown;
	TRY(read_view_row(&comparison, comparison.key, &shown));
	mutation_vec plain = put(&comparison, comparison.base, comparison.deletion);
	/* These two reads came in the wrong order to act on. */
	return look_alike(&comparison, shown, apply(&comparison, SLICE_EMPTY, plain))
		       ? NULL
		       : mend_at(mend, arena, comparison.key);
}
