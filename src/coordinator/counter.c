#include "coordinator/counter.h"

#include "coordinator/counter_deletion.h"
#include "coordinator/delivery.h"
#include "coordinator/write.h"
#include "replica/counter.h"
#include "replica/parallel.h"

enum {
	DELETE_PAGE_BYTES = 256 << 10
};

struct counter_change {
	struct coordinator *coordinator;
	struct arena *arena;
	const struct table *table;
	const struct mutation *mutation;
	enum consistency consistency;
	bool *has_begun; /* Some part of the request may have been written. */
};

static struct error *
replicate(const struct counter_change *change, const struct mutation *mutation,
	  const node_id *has_it)
{
	struct write_order order = {
		.table = change->table,
		.partition = mutation->partition,
		.message = message_of_mutations(change->arena, mutation, 1),
		.consistency = change->consistency,
		.write_type = "COUNTER",
		.is_counter = true,
		.has_it = has_it,
		/* Unavailable would tell the client that nothing was written. */
		.even_if_unavailable = true,
	};
	*change->has_begun = true;
	return delivery_send(change->coordinator, change->arena, &order);
}

struct leading {
	const struct mutation *increments;
	struct mutation shares;
};

static struct error *
lead_here(struct replica *replica, struct arena *arena, void *context)
{
	struct leading *leading = context;
	return counter_increment(replica, arena, leading->increments, &leading->shares);
}

static struct error *
ask_leader(const struct counter_change *change, node_id leader, uint64_t deadline,
	   struct leading *leading)
{
	struct coordinator *coordinator = change->coordinator;
	struct cluster *cluster = coordinator->cluster;
	struct slice partition = change->mutation->partition, reply;
	if (leader == cluster->self)
		return replica_run_on(coordinator->replica,
				      replica_shard_of(coordinator->replica, partition),
				      change->arena, lead_here, leading);
	struct buffer message = message_begin(change->arena, REPLICA_INCREMENT, 0);
	buffer_put_sized(&message, leading->increments->bytes);
	TRY(messaging_call(cluster, change->arena, destination_of(cluster, leader, partition),
			   VERB_REPLICA, buffer_slice(&message), deadline, &reply));
	leading->shares.bytes = reply;
	return reply.len == 0 || mutation_parse(&leading->shares, reply)
		       ? NULL
		       : message_malformed(change->arena);
}

/* An increment is sent again only if it surely was not handled. */
static struct error *
find_leader(const struct counter_change *change, uint64_t deadline, struct leading *leading,
	    node_id *leader)
{
	struct replica_plan plan;
	TRY(plan_partition(change->coordinator, change->arena, PLAN_READ, change->table,
			   change->mutation->partition, change->consistency, &plan));
	TRY(plan_check(&plan, change->arena));
	*change->has_begun = true;
	struct faults faults = {0};
	for (size_t i = 0; i < plan.count; i++) {
		*leader = plan.targets[i].node;
		struct error *error = ask_leader(change, *leader, deadline, leading);
		if (error == NULL)
			return NULL;
		faults_add(&faults, change->arena, change->coordinator->cluster, *leader, error);
		if (error->os_error != ECONNREFUSED)
			break;
		RARE_PATH("counter: another leader");
	}
	return faults_error(&faults, change->arena, &plan, 0, "COUNTER");
}

static struct error *
increment(const struct counter_change *change, const struct mutation *increments)
{
	struct coordinator *coordinator = change->coordinator;
	uint64_t deadline = deadline_after_ms(coordinator->config.counter_write_request_timeout_ms);
	struct leading leading = {increments};
	node_id leader = 0;
	struct error *error;
	do
		error = find_leader(change, deadline, &leading, &leader);
	while (faults_allow_replan(coordinator, change->arena, error, deadline));
	TRY(error);
	if (leading.shares.bytes.len == 0 ||
	    (leader == coordinator->cluster->self &&
	     write_stays_here(coordinator->cluster, change->table, increments->partition,
			      change->consistency)))
		return NULL;
	return replicate(change, &leading.shares, &leader);
}

static struct error *
delete_page(const struct counter_change *change, const struct counter_deletion *deletion,
	    const struct read_command *command, struct read_result *page)
{
	TRY(coordinator_read(change->coordinator, change->arena, change->table, command,
			     change->consistency, page));
	struct mutation_builder builder =
		mutation_begin(change->arena, change->table, command->partition);
	struct image_reader image = image_reader_of(page->image);
	image_next_partition(&image);
	for (struct fragment fragment; image_next_fragment(&image, &fragment);)
		TRY(counter_add_baselines(&builder, deletion, fragment));
	if (builder.rows.count == 0)
		return NULL;
	RARE_PATH("counter: deleted");
	struct mutation baselines = mutation_finish(&builder);
	return replicate(change, &baselines, NULL);
}

/* Record the totals that a read finds as baselines, a page at a time. */
static struct error *
delete_counters(const struct counter_change *change, struct counter_deletion *deletion)
{
	deletion->stream = image_stream(change->arena, change->mutation->image, false);
	TRY(deletion->stream->ops->seek_partition(deletion->stream, change->mutation->partition));
	struct read_command command = {.table = change->table->id,
				       .generation = change->table->generation,
				       .partition = change->mutation->partition,
				       .ranges = deletion->ranges.items,
				       .range_count = deletion->ranges.count,
				       .with_static_row = deletion->in_static_row,
				       .static_row_alone = deletion->in_static_row,
				       .row_limit = READ_NO_LIMIT,
				       .partition_row_limit = READ_NO_LIMIT,
				       .byte_limit = DELETE_PAGE_BYTES};
	for (;;) {
		SCOPED(arena_free) struct arena scratch = {0};
		struct counter_change step = *change;
		step.arena = &scratch;
		struct read_result page;
		TRY(error_copy(change->arena, delete_page(&step, deletion, &command, &page)));
		if (!page.more)
			return NULL;
		command.after = (struct read_cursor){command.partition,
						     arena_copy(change->arena, page.last.position),
						     page.last.rows};
	}
}

/* Increments come first, so that a delete in the same batch wins, as it does in other tables. */
static struct error *
apply_change(const struct counter_change *change)
{
	struct counter_deletion deletion = counter_find_deletion(change->arena, change->mutation);
	if (deletion.ranges.count == 0 && !deletion.in_static_row)
		return increment(change, change->mutation);

	struct mutation_builder builder =
		mutation_begin(change->arena, change->table, change->mutation->partition);
	struct image_reader image = image_reader_of(change->mutation->image);
	image_next_partition(&image);
	for (struct fragment fragment; image_next_fragment(&image, &fragment);)
		if (!position_is_bound(fragment.position))
			counter_add_increments(&builder, fragment);
	if (builder.rows.count > 0) {
		struct mutation increments = mutation_finish(&builder);
		TRY(increment(change, &increments));
	}
	return delete_counters(change, &deletion);
}

struct counter_batch {
	struct coordinator *coordinator;
	const struct write_request *request;
	bool has_begun;
};

static struct error *
apply_step(void *context, struct arena *arena, size_t index)
{
	struct counter_batch *batch = context;
	const struct write_request *request = batch->request;
	return apply_change(&(struct counter_change){
		batch->coordinator, arena, request->tables[index], &request->mutations[index],
		request->consistency, &batch->has_begun});
}

/* After any of these errors a driver may send the request again, and it would count twice. */
static struct error *
as_write_error(const struct counter_batch *batch, struct arena *arena, const struct error *cause)
{
	struct error *error = error_copy(arena, cause);
	if (error == NULL || !batch->has_begun)
		return error;
	if (error->code == ERROR_READ_FAILURE)
		error->code = ERROR_WRITE_FAILURE;
	else if (error->code == ERROR_READ_TIMEOUT || error->code == ERROR_UNAVAILABLE ||
		 error->code == ERROR_OVERLOADED)
		error->code = ERROR_WRITE_TIMEOUT;
	error->consistency = batch->request->consistency;
	error->write_type = "COUNTER";
	return error;
}

struct error *
counter_write(struct coordinator *coordinator, struct arena *arena,
	      const struct write_request *request)
{
	if (request->consistency == CONSISTENCY_ANY)
		return error_invalid(
			arena, "Consistency level ANY is not yet supported for counter table %s",
			request->tables[0]->name);
	if (consistency_is_serial(request->consistency))
		return error_invalid(arena, "Counter operations are inherently non-serializable");
	if (request->count > 1)
		TRY(write_check(coordinator, arena, request));
	struct counter_batch batch = {coordinator, request};
	struct error *error =
		parallel_run(coordinator->replica, arena, request->count, apply_step, &batch);
	return as_write_error(&batch, arena, error);
}
