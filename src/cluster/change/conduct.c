/* conduct.c: seeing a transition through to its end. */
#include <stdio.h>

#include "base/text_codec.h"
#include "cluster/change/parts.h"
#include "cluster/entry.h"
#include "cluster/log/log.h"
#include "cluster/net/canvass.h"

#define ASKING_TIMEOUT (2 * SECOND)
#define FIRST_PAUSE MILLISECOND
#define PAUSE_DIVISOR 16 /* The end is noticed within this part of the time so far. */
#define LONGEST_PAUSE (200 * MILLISECOND)
#define REPORT_INTERVAL (10 * SECOND)
/* Long enough for a reboot. Other changes queue behind it meanwhile. */
#define ABANDONED_AFTER (600 * SECOND)

struct survey {
	struct local_node *node;
	uint64_t position;
	struct copy_progress sum;
};

static void
survey_shard(void *arg)
{
	struct survey *survey = arg;
	struct cluster *cluster = survey->node->shards[core_index()];
	if (cluster->state->transition.position != survey->position) {
		survey->sum.is_unfinished = true;
		return;
	}
	list_for_each(link, &cluster->listeners) {
		struct cluster_listener *listener =
			container_of(link, struct cluster_listener, link);
		if (listener->copy_progress != NULL)
			listener->copy_progress(listener, &survey->sum);
	}
}

/* The transition's position. */
static struct error *
handle_progress(void *context, __attribute__((unused)) struct arena *arena,
		const struct message *message, struct buffer *reply)
{
	struct reader in = reader_of(message->payload);
	struct survey survey = {context, reader_varint(&in)};
	metadata_log_settle(survey.node->log);
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, survey_shard, &survey);
	buffer_put_u8(reply, !survey.sum.is_unfinished);
	buffer_put_varint(reply, survey.sum.parts);
	buffer_put_varint(reply, survey.sum.parts_done);
	buffer_put_varint(reply, survey.sum.bytes);
	buffer_put_text(reply, survey.sum.obstacle);
	return NULL;
}

void
change_serve_progress(struct local_node *node)
{
	messaging_register(node->cluster, VERB_COPY_PROGRESS, 0, handle_progress, node);
}

static struct copy_progress
read_progress(const struct cluster *cluster, const struct answer *answer)
{
	struct reader in = reader_of(answer->reply);
	struct copy_progress progress = {.is_unfinished = reader_u8(&in) != 1};
	progress.parts = reader_varint(&in);
	progress.parts_done = reader_varint(&in);
	progress.bytes = reader_varint(&in);
	struct slice obstacle = reader_sized(&in);
	if (answer->error != NULL)
		snprintf(progress.obstacle, sizeof(progress.obstacle), "%s does not answer",
			 cluster_member_name(cluster, answer->node).text);
	else
		snprintf(progress.obstacle, sizeof(progress.obstacle), "%.*s",
			 SLICE_PRINT(obstacle));
	return progress;
}

/* Ask the nodes that copy, except those that have finished; @finished may be NULL. Yields. */
static struct copy_progress
ask_copiers(struct cluster *cluster, bool *finished)
{
	SCOPED(arena_free) struct arena arena = {0};
	const struct cluster_state *state = cluster->state;
	struct buffer payload = buffer_in(&arena);
	buffer_put_varint(&payload, state->transition.position);
	SCOPED(canvass_end)
	struct canvass canvass = {cluster, &arena, VERB_COPY_PROGRESS, buffer_slice(&payload),
				  deadline_after(ASKING_TIMEOUT)};
	for (node_id node = 0; node < state->ring->member_count; node++)
		if ((node == state->transition.owner ||
		     state->acquisitions[node] == state->transition.position) &&
		    (finished == NULL || !finished[node]))
			canvass_ask(&canvass, node);
	struct copy_progress sum = {0};
	for (const struct answer *answer; (answer = canvass_next(&canvass)) != NULL;) {
		struct copy_progress part = read_progress(cluster, answer);
		if (finished != NULL)
			finished[answer->node] = !part.is_unfinished;
		sum.is_unfinished |= part.is_unfinished;
		sum.parts += part.parts;
		sum.parts_done += part.parts_done;
		sum.bytes += part.bytes;
		if (part.obstacle[0] != '\0')
			memcpy(sum.obstacle, part.obstacle, sizeof(sum.obstacle));
	}
	return sum;
}

struct copy_progress
cluster_copy_progress(struct cluster *cluster)
{
	return cluster->state->transition.position ? ask_copiers(cluster, NULL)
						   : (struct copy_progress){0};
}

struct ending {
	uint64_t position;
	bool succeeded;
};

static struct error *
compose_end(void *context, __attribute__((unused)) struct arena *arena,
	    const struct cluster_state *state, struct buffer *entry)
{
	const struct ending *ending = context;
	if (state->transition.position == ending->position)
		entry_end_transition(entry, ending->succeeded);
	return NULL;
}

static void
end_transition(struct local_node *node, struct ending ending)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = propose(node, &arena, compose_end, &ending);
	if (error == NULL) {
		metadata_log_spread(node->log);
		return;
	}
	RARE_PATH("change: end not recorded at once");
	log_warn("cannot end a change to the ring yet: %s", error->message);
	event_wait_until(&node->stopping, deadline_after(LONGEST_PAUSE));
}

static void
report(struct cluster *cluster, const char *change)
{
	struct copy_progress progress = cluster_copy_progress(cluster);
	log_info("%s: %llu of %llu parts copied, %llu MiB%s%s", change,
		 (unsigned long long)progress.parts_done, (unsigned long long)progress.parts,
		 (unsigned long long)(progress.bytes / MIB), progress.obstacle[0] ? "; " : "",
		 progress.obstacle);
}

static void
see_through(struct local_node *node)
{
	struct cluster *cluster = node->cluster;
	SCOPED(arena_free) struct arena arena = {0};
	struct transition transition = transition_copy(&arena, &cluster->state->transition);
	const char *change = cluster_describe_change(cluster, &arena, &transition);
	bool *finished = arena_array(&arena, bool, MEMBERS_MAX);
	log_info("%s is under way", change);
	uint64_t next_report = deadline_after(REPORT_INTERVAL);
	for (uint64_t pause = FIRST_PAUSE;
	     cluster->state->transition.position == transition.position;
	     pause = MIN(pause + pause / PAUSE_DIVISOR, LONGEST_PAUSE)) {
		if (node->stopping.is_set || cluster_is_out(cluster))
			return;
		if (!ask_copiers(cluster, finished).is_unfinished) {
			end_transition(node, (struct ending){transition.position, true});
		} else if (clock_monotonic_ns() >= next_report) {
			next_report = deadline_after(REPORT_INTERVAL);
			report(cluster, change);
		} else {
			cluster_await_end(cluster, transition.position, deadline_after(pause));
		}
	}
	bool succeeded =
		transition_has_effect(&transition, cluster->state->ring, cluster->state->schema);
	log_info("%s %s", change, succeeded ? "is complete" : "was cancelled");
}

static bool
is_abandoned(const struct cluster *cluster)
{
	const struct peer *owner = &cluster->peers[cluster->state->transition.owner];
	return !owner->alive && clock_monotonic_ns() - owner->down_since_ns > ABANDONED_AFTER;
}

static void
conduct(void *arg)
{
	struct local_node *node = arg;
	struct cluster *cluster = node->cluster;
	while (!node->stopping.is_set && !cluster_is_out(cluster)) {
		const struct transition *transition = &cluster->state->transition;
		if (transition->position == 0) {
			wait_queue_wait(&cluster->shard->advanced);
		} else if (transition->owner == cluster->self) {
			see_through(node);
		} else if (is_abandoned(cluster)) {
			RARE_PATH("change: abandoned");
			log_warn("cancelling a change to the ring, since %s stays down",
				 cluster_member_name(cluster, transition->owner).text);
			end_transition(node, (struct ending){transition->position, false});
		} else {
			wait_queue_wait_until(&cluster->shard->advanced,
					      deadline_after(REPORT_INTERVAL));
		}
	}
}

void
change_start_conducting(struct local_node *node)
{
	if (!node->stopping.is_set)
		wait_group_spawn(&node->fibers, FIBER_FOREGROUND, conduct, node);
}
