#include "replica/snapshots/remote.h"

#include "base/text_codec.h"
#include "cluster/net/canvass.h"
#include "replica/message.h"
#include "replica/shard.h"

#define WORK_TIMEOUT (1800 * SECOND) /* Taking one flushes. */
#define READ_TIMEOUT (60 * SECOND)
#define SETTLE_TIMEOUT (3 * SECOND)

/** A request's first byte. */
enum request_kind {
	REQUEST_TAKE,
	REQUEST_CLEAR,
	REQUEST_LIST,
	REQUEST_SETTLE,
	REQUEST_READ,
};

static struct error *
serve_take(struct replica *replica, struct arena *arena, struct reader *in)
{
	struct snapshot_order order = {.tag = reader_text(in, arena)};
	order.is_for_backup = reader_u8(in);
	order.skips_flush = reader_u8(in);
	order.ttl_seconds = reader_varint(in);
	for (size_t left = reader_count(in); left > 0; left--)
		vec_push(arena, &order.tables, reader_uuid(in));
	return reader_finished(in) ? snapshots_take(replica, arena, &order)
				   : message_malformed(arena);
}

static struct error *
serve_clear(struct replica *replica, struct arena *arena, struct reader *in, struct buffer *reply)
{
	struct snapshot_filter filter = {.tag = reader_text(in, arena)};
	filter.keyspaces = reader_text(in, arena);
	filter.created_before = (int64_t)reader_le64(in);
	if (!reader_finished(in))
		return message_malformed(arena);
	uint64_t count = 0;
	TRY(snapshots_clear(replica, arena, &filter, &count));
	buffer_put_varint(reply, count);
	return NULL;
}

static struct error *
serve_list(struct replica *replica, struct arena *arena, struct reader *in, struct buffer *reply)
{
	const char *tag = reader_text(in, arena);
	bool wants_automatic = reader_u8(in);
	TRY(snapshot_check_tag(arena, tag));
	snapshot_vec all = {0};
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&replica->snapshots.lock);
	TRY(catalog_list(arena, replica->snapshots.config.directory, wants_automatic ? NULL : tag,
			 &all));
	vec_for_each(snapshot, &all) {
		if (snapshot->is_unfinished ||
		    (snapshot->kind != SNAPSHOT_AUTOMATIC && strcmp(snapshot->tag, tag) != 0))
			continue;
		buffer_put_u8(reply, snapshot->is_damaged);
		if (!snapshot->is_damaged)
			snapshot_write(reply, snapshot);
	}
	return NULL;
}

static struct error *
serve_read(struct replica *replica, struct arena *arena, struct reader *in, struct buffer *reply)
{
	struct snapshot_place place = {.tag = reader_text(in, arena)};
	place.table = reader_uuid(in);
	place.salt = reader_le64(in);
	place.offset = reader_varint(in);
	if (!reader_finished(in))
		return message_malformed(arena);
	TRY(snapshot_check_tag(arena, place.tag));
	const char *folder =
		snapshot_path(arena, replica->snapshots.config.directory, place.tag, place.table);
	SCOPED(file_release) struct file *file = NULL;
	TRY(file_open(arena, linked_file_path(arena, folder, place.salt), FILE_READ, &file));
	return file_read_up_to(file, arena, place.offset,
			       buffer_reserve(reply, SNAPSHOT_READ_BYTES_MAX),
			       SNAPSHOT_READ_BYTES_MAX, &reply->len);
}

static struct error *
serve(void *replica, struct arena *arena, const struct message *message, struct buffer *reply)
{
	struct reader in = reader_of(message->payload);
	switch (reader_u8(&in)) {
	case REQUEST_TAKE:
		return serve_take(replica, arena, &in);
	case REQUEST_CLEAR:
		return serve_clear(replica, arena, &in, reply);
	case REQUEST_LIST:
		return serve_list(replica, arena, &in, reply);
	case REQUEST_SETTLE:
		snapshots_settle(replica, message->position, message->deadline);
		return NULL;
	case REQUEST_READ:
		return serve_read(replica, arena, &in, reply);
	default:
		return message_malformed(arena);
	}
}

void
snapshots_serve(struct replica *replica)
{
	messaging_register(replica->cluster, VERB_SNAPSHOTS, 0, serve, replica);
}

node_vec
snapshot_holders(const struct cluster *cluster, struct arena *arena, node_vec *down)
{
	node_vec up = {0};
	for (size_t node = 0; node < cluster->state->ring->member_count; node++) {
		node_vec *list = cluster->peers[node].alive ? &up : down;
		const struct member *member = cluster_member(cluster, (node_id)node);
		if (list != NULL && member->state != MEMBER_JOINING && !member_is_cut_off(member))
			vec_push(arena, list, (node_id)node);
	}
	return up;
}

static struct buffer
begin_request(struct arena *arena, enum request_kind kind)
{
	struct buffer out = buffer_in(arena);
	buffer_put_u8(&out, kind);
	return out;
}

static struct error *
name_node(const struct cluster *cluster, struct arena *arena, node_id node, struct error *error)
{
	return error_prefix(arena, error, "node %s", cluster_member_name(cluster, node).text);
}

/* *@replies has one for each of @nodes. */
static struct error *
ask_all(struct cluster *cluster, node_vec nodes, const struct buffer *request, uint64_t timeout,
	struct slice **replies)
{
	struct arena *arena = request->arena;
	SCOPED(canvass_end)
	struct canvass canvass = {cluster, arena, VERB_SNAPSHOTS, buffer_slice(request),
				  deadline_after(timeout)};
	vec_for_each(node, &nodes)
		canvass_ask(&canvass, *node);
	*replies = arena_array(arena, struct slice, nodes.count);
	struct error *error = NULL;
	for (const struct answer *answer; (answer = canvass_next(&canvass)) != NULL;) {
		(*replies)[answer->index] = answer->reply;
		if (error == NULL && answer->error != NULL)
			error = name_node(cluster, arena, answer->node, answer->error);
	}
	return error;
}

struct error *
snapshots_take_on(struct cluster *cluster, struct arena *arena, node_vec nodes,
		  const struct snapshot_order *order)
{
	struct buffer request = begin_request(arena, REQUEST_TAKE);
	buffer_put_text(&request, order->tag);
	buffer_put_u8(&request, order->is_for_backup);
	buffer_put_u8(&request, order->skips_flush);
	buffer_put_varint(&request, order->ttl_seconds);
	buffer_put_varint(&request, order->tables.count);
	vec_for_each(table, &order->tables)
		buffer_put_uuid(&request, *table);
	struct slice *replies;
	return ask_all(cluster, nodes, &request, WORK_TIMEOUT, &replies);
}

struct error *
snapshots_clear_on(struct cluster *cluster, struct arena *arena, node_vec nodes,
		   const struct snapshot_filter *filter, uint64_t *count)
{
	struct buffer request = begin_request(arena, REQUEST_CLEAR);
	buffer_put_text(&request, filter->tag);
	buffer_put_text(&request, filter->keyspaces);
	buffer_put_le64(&request, (uint64_t)filter->created_before);
	struct slice *replies;
	TRY(ask_all(cluster, nodes, &request, WORK_TIMEOUT, &replies));
	for (size_t i = 0; i < nodes.count; i++) {
		struct reader in = reader_of(replies[i]);
		*count += reader_varint(&in);
	}
	return NULL;
}

struct error *
snapshots_list_on(struct cluster *cluster, struct arena *arena, node_vec nodes, const char *tag,
		  bool wants_automatic, snapshot_vec **lists)
{
	struct buffer request = begin_request(arena, REQUEST_LIST);
	buffer_put_text(&request, tag);
	buffer_put_u8(&request, wants_automatic);
	struct slice *replies;
	TRY(ask_all(cluster, nodes, &request, WORK_TIMEOUT, &replies));
	*lists = arena_array(arena, snapshot_vec, nodes.count);
	for (size_t i = 0; i < nodes.count; i++) {
		struct reader in = reader_of(replies[i]);
		while (reader_left(&in) > 0)
			vec_push(arena, &(*lists)[i],
				 reader_u8(&in) ? (struct snapshot){tag, .is_damaged = true}
						: snapshot_read(&in, arena));
		if (in.failed)
			return name_node(cluster, arena, nodes.items[i], message_malformed(arena));
	}
	return NULL;
}

void
snapshots_await_automatic(struct cluster *cluster, struct arena *arena)
{
	struct buffer request = begin_request(arena, REQUEST_SETTLE);
	struct slice *replies;
	struct error *error = ask_all(cluster, snapshot_holders(cluster, arena, NULL), &request,
				      SETTLE_TIMEOUT, &replies);
	if (error != NULL)
		log_debug("an automatic snapshot is not confirmed: %s", error->message);
}

struct error *
snapshot_read_from(struct cluster *cluster, struct arena *arena, node_id node,
		   const struct snapshot_place *place, struct slice *bytes)
{
	struct buffer request = begin_request(arena, REQUEST_READ);
	buffer_put_text(&request, place->tag);
	buffer_put_uuid(&request, place->table);
	buffer_put_le64(&request, place->salt);
	buffer_put_varint(&request, place->offset);
	struct error *error =
		messaging_call(cluster, arena, (struct destination){node}, VERB_SNAPSHOTS,
			       buffer_slice(&request), deadline_after(READ_TIMEOUT), bytes);
	return error ? name_node(cluster, arena, node, error) : NULL;
}
