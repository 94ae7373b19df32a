/*
 * checker.c: when a shard checks its views: by itself, and for `manto repair`.
 *
 *   VERB_CHECK_VIEW  view, u8(order) -> u8(done) varint(rows mended)
 */
#include "coordinator/repair/state.h"
#include "coordinator/views/check.h"
#include "coordinator/views/views.h"
#include "replica/parallel.h"

/* A row that is lost makes nothing arrive, so only a full pass finds what it leaves behind. */
#define FULL_PASS_INTERVAL (86400 * SECOND)
#define REQUEST_TIMEOUT (600 * SECOND)

enum {
	VERB_CHECK_VIEW = 39,
	REST_INTERVALS = 6,
	PAUSE_PER_WORK = 19,
};

enum order {
	ORDER_GO_ON,
	ORDER_BEGIN,
	ORDER_BEGIN_FULL,
};

struct view_checker {
	struct coordinator *coordinator;
	struct mutex stepping; /* Held for a step, and to add or remove checks. */
	VEC(struct view_check *) checks;
};

static void
check_free(struct view_check *check)
{
	buffer_free(&check->partition);
	buffer_free(&check->position);
	free(check);
}

/* NULL if it has been dropped or truncated. Valid until the caller yields. */
static const struct table *
view_of(const struct view_checker *checker, const struct view_check *check)
{
	const struct table *view =
		schema_table_by_id(checker->coordinator->replica->schema, check->view);
	return view != NULL && view->generation == check->generation ? view : NULL;
}

static struct view_check *
find_or_add(struct view_checker *checker, const struct table *view)
{
	vec_for_each(check, &checker->checks) {
		if (uuid_equal((*check)->view, view->id) &&
		    (*check)->generation == view->generation)
			return *check;
	}
	struct view_check *check = xmalloc(sizeof(*check));
	*check = (struct view_check){
		view->id, view->generation, {SINCE_EVER, SINCE_EVER}, CHECK_DONE};
	vec_push(NULL, &checker->checks, check);
	return check;
}

static void
forget_dropped(struct view_checker *checker)
{
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&checker->stepping);
	for (size_t i = checker->checks.count; i-- > 0;) {
		if (view_of(checker, checker->checks.items[i]) == NULL) {
			check_free(checker->checks.items[i]);
			vec_remove(&checker->checks, i);
		}
	}
}

void
views_note_arrivals(struct coordinator *coordinator, const struct table *table, int64_t from)
{
	vec_for_each(at, &coordinator->view_checker->checks) {
		struct view_check *check = *at;
		const struct table *view = view_of(coordinator->view_checker, check);
		if (view == NULL ||
		    !(uuid_equal(view->id, table->id) || table_is_view_of(view, table)))
			continue;
		size_t side = table->view != NULL ? CHECK_VIEW : CHECK_BASE;
		check->unchecked[side].from = MIN(check->unchecked[side].from, from);
		check->arrived_from[side] = MIN(check->arrived_from[side], from);
	}
}

static bool
needs_full_pass(const struct coordinator *coordinator, const struct view_check *check)
{
	return clock_monotonic_ns() >= check->next_full_at ||
	       check->placement_position != coordinator->cluster->state->placement_position;
}

static void
begin_pass(struct coordinator *coordinator, struct view_check *check, const struct table *view,
	   bool is_full)
{
	is_full |= needs_full_pass(coordinator, check);
	if (is_full) {
		check->next_full_at = deadline_after(FULL_PASS_INTERVAL);
		check->placement_position = coordinator->cluster->state->placement_position;
	}
	check_begin(coordinator, check, view, is_full);
}

static bool
has_arrivals(const struct coordinator *coordinator, const struct view_check *check,
	     const struct table *view)
{
	const struct table *base =
		schema_table_by_id(coordinator->replica->schema, view->view->base);
	return store_arrivals(coordinator->store, base).latest >
		       check->unchecked[CHECK_BASE].sequence ||
	       store_arrivals(coordinator->store, view).latest >
		       check->unchecked[CHECK_VIEW].sequence;
}

/* Take a step if one is due. Returns whether there is more to do. */
static bool
tend(struct view_checker *checker, struct uuid id)
{
	struct coordinator *coordinator = checker->coordinator;
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&checker->stepping);
	if (!views_is_built(coordinator, id))
		return false;
	const struct table *view = schema_table_by_id(coordinator->replica->schema, id);
	struct view_check *check = find_or_add(checker, view);
	if (clock_monotonic_ns() < check->next_step_at)
		return false;
	if (check->stage == CHECK_DONE) {
		if (!needs_full_pass(coordinator, check) && !has_arrivals(coordinator, check, view))
			return false;
		begin_pass(coordinator, check, view, false);
	}
	SCOPED(arena_free) struct arena arena = {0};
	uint64_t mended = 0;
	struct error *error = check_step(coordinator, &arena, check, &mended);
	if (error != NULL)
		log_debug("Cannot check a view yet: %s", error->message);
	if (error == NULL && check->stage != CHECK_DONE)
		return true;
	check->next_step_at = deadline_after(REST_INTERVALS * coordinator->repair->interval);
	return false;
}

static void
run_checker(void *arg)
{
	struct view_checker *checker = arg;
	struct repair *repair = checker->coordinator->repair;
	for (uint64_t pause = repair->interval; repair_rest(repair, pause);) {
		forget_dropped(checker);
		SCOPED(schema_release)
		const struct schema *schema = schema_ref(repair->replica->schema);
		uint64_t start = clock_refresh();
		bool has_more = false;
		for (size_t i = 0; i < schema->view_count && !repair_is_stopping(repair); i++)
			has_more |= tend(checker, schema->views[i]->id);
		pause = has_more ? (clock_refresh() - start) * PAUSE_PER_WORK : repair->interval;
		pause = MIN(pause, repair->interval);
	}
}

static struct error *
handle_order(void *context, struct arena *arena, const struct message *message,
	     struct buffer *reply)
{
	struct view_checker *checker = context;
	struct coordinator *coordinator = checker->coordinator;
	SCOPED(repair_leave) struct repair *repair = NULL;
	TRY(repair_enter(coordinator->repair, arena, &repair));
	forget_dropped(checker);
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&checker->stepping);
	struct reader in = reader_of(message->payload);
	SCOPED(table_release) const struct table *view = NULL;
	TRY(repair_message_table(coordinator->replica, arena, &in, &view));
	uint8_t order = reader_u8(&in);
	if (!reader_finished(&in) || view->view == NULL)
		return message_malformed(arena);

	struct view_check *check = find_or_add(checker, view);
	if (order != ORDER_GO_ON || check->next_full_at == 0)
		begin_pass(coordinator, check, view, order == ORDER_BEGIN_FULL);
	uint64_t mended = 0;
	if (check->stage != CHECK_DONE)
		TRY(check_step(coordinator, arena, check, &mended));
	buffer_put_u8(reply, check->stage == CHECK_DONE);
	buffer_put_varint(reply, mended);
	return NULL;
}

struct command {
	struct repair *repair;
	const struct table *view;
	const struct repair_request *request;
	VEC(struct destination) shards;
	uint64_t mended;
};

static struct error *
order_step(struct command *command, struct arena *arena, struct destination shard, enum order order,
	   bool *is_done)
{
	struct buffer request = repair_message_begin(arena, command->view);
	buffer_put_u8(&request, order);
	struct slice reply;
	struct error *error =
		repair_call_until(command->repair, arena, shard, VERB_CHECK_VIEW,
				  buffer_slice(&request), deadline_after(REQUEST_TIMEOUT), &reply);
	if (error != NULL)
		return error_prefix(arena, error, "on %s",
				    cluster_member_name(command->repair->cluster, shard.node).text);
	struct reader in = reader_of(reply);
	*is_done = reader_u8(&in);
	command->mended += reader_varint(&in);
	return reader_finished(&in) ? NULL : message_malformed(arena);
}

static struct error *
order_pass(void *context, struct arena *arena, size_t index)
{
	struct command *command = context;
	const struct repair_request *request = command->request;
	enum order order = request->is_full ? ORDER_BEGIN_FULL : ORDER_BEGIN;
	for (bool is_done = false; !is_done; order = ORDER_GO_ON) {
		if (request->cancelled != NULL && request->cancelled->is_set)
			return repair_stopped(arena);
		SCOPED(arena_free) struct arena scratch = {0};
		TRY(error_copy(arena, order_step(command, &scratch, command->shards.items[index],
						 order, &is_done)));
	}
	progress_advance(request->progress, 1);
	return NULL;
}

struct error *
views_check_now(struct coordinator *coordinator, struct arena *arena, const struct table *view,
		const struct repair_request *request, uint64_t *mended)
{
	SCOPED(repair_leave) struct repair *repair = NULL;
	TRY(repair_enter(coordinator->repair, arena, &repair));
	const struct cluster *cluster = coordinator->cluster;
	struct command command = {repair, view, request};
	for (size_t node = 0; node < cluster->state->ring->member_count; node++) {
		if (cluster_member(cluster, (node_id)node)->state == MEMBER_REMOVED)
			continue;
		if (!cluster->peers[node].alive)
			return error_new(arena, ERROR_SERVER, "%s is down",
					 cluster_member_name(cluster, (node_id)node).text);
		uint16_t count = cluster->peers[node].shard_count;
		for (uint16_t shard = 0; shard < count; shard++)
			vec_push(arena, &command.shards,
				 (struct destination){(node_id)node, shard, count});
	}
	progress_expect(request->progress, command.shards.count);
	TRY(parallel_run(coordinator->replica, arena, command.shards.count, order_pass, &command));
	*mended = command.mended;
	return NULL;
}

struct view_checker *
view_checker_new(struct coordinator *coordinator)
{
	struct view_checker *checker = xcalloc(1, sizeof(*checker));
	checker->coordinator = coordinator;
	messaging_register(coordinator->cluster, VERB_CHECK_VIEW, 0, handle_order, checker);
	return checker;
}

void
view_checker_start(struct view_checker *checker)
{
	struct coordinator *coordinator = checker->coordinator;
	if (coordinator->config.auto_repair && !coordinator->config.skips_view_checks)
		wait_group_spawn(&coordinator->replayers, FIBER_BACKGROUND, run_checker, checker);
}

void
view_checker_free(struct view_checker *checker)
{
	vec_for_each(check, &checker->checks)
		check_free(*check);
	vec_free(&checker->checks);
	free(checker);
}
