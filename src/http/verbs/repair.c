/* repair.c: the verb that repairs at once. */
#include "coordinator/repair/repair.h"
#include "cluster/cluster.h"
#include "coordinator/views/views.h"
#include "http/chosen_tables.h"
#include "http/json_writer.h"
#include "http/report.h"

static bool
list_has(const char *list, const char *name)
{
	size_t length = strlen(name);
	for (const char *at = list; *at != '\0'; at += strspn(at, ", ")) {
		size_t item = strcspn(at, ", ");
		if (item == length && memcmp(at, name, length) == 0)
			return true;
		at += item;
	}
	return false;
}

static bool
is_listed(const struct member *member, const char *list, bool by_host)
{
	if (!by_host)
		return list_has(list, member->datacenter);
	return list_has(list, address_format_host(member->address).text) ||
	       list_has(list, address_format(member->address).text);
}

static struct error *
check_names(struct arena *arena, const struct ring *ring, const char *list, bool by_host)
{
	char *rest = arena_strdup(arena, list);
	for (const char *name; (name = strsep(&rest, ", ")) != NULL;) {
		bool is_known = *name == '\0';
		for (size_t i = 0; i < ring->member_count; i++)
			is_known |= ring->members[i].state != MEMBER_REMOVED &&
				    is_listed(&ring->members[i], name, by_host);
		if (!is_known)
			return error_invalid(arena, "%s is not %s of this cluster", name,
					     by_host ? "the address of a node" : "a data centre");
	}
	return NULL;
}

static struct error *
choose_nodes(struct admin_call *call, struct repair_request *request)
{
	const struct cluster *cluster = call->target->clusters[0];
	const struct ring *ring = cluster->state->ring;
	const char *hosts = admin_argument(call, "in-hosts");
	const char *datacenters = admin_argument(call, "in-dc");
	bool is_local = admin_flag(call, "in-local-dc");
	if ((hosts != NULL) + (datacenters != NULL) + is_local > 1)
		return error_invalid(call->arena,
				     "Give only one of --in-hosts, --in-dc and --in-local-dc");
	const char *list = is_local ? ring->members[cluster->self].datacenter : hosts ?: datacenters;
	if (list == NULL)
		return NULL;
	TRY(check_names(call->arena, ring, list, hosts != NULL));
	if (!is_listed(&ring->members[cluster->self], list, hosts != NULL))
		return error_invalid(call->arena, "The repair must include this node");

	node_vec *nodes = arena_new(call->arena, node_vec);
	for (size_t i = 0; i < ring->member_count; i++)
		if (ring->members[i].state != MEMBER_REMOVED &&
		    is_listed(&ring->members[i], list, hosts != NULL))
			vec_push(call->arena, nodes, (node_id)i);
	request->nodes = nodes;
	return NULL;
}

/* The first key after those that have the token in the option @name. */
static struct error *
key_after(struct admin_call *call, const char *name, struct slice *key)
{
	enum partitioner partitioner = call->target->clusters[0]->partitioner;
	const char *text = admin_argument(call, name);
	if (text == NULL)
		return NULL;
	struct slice token;
	if (!token_parse(partitioner, call->arena, text, &token))
		return error_invalid(call->arena, "--%s: '%s' is not a token of %s", name, text,
				     partitioner_name(partitioner));
	*key = token_successor(partitioner, call->arena, token);
	return NULL;
}

static struct error *
choose_keys(struct admin_call *call, struct repair_request *request)
{
	if (admin_argument(call, "start-token") == NULL &&
	    admin_argument(call, "end-token") == NULL)
		return NULL;
	struct key_range keys = KEY_RANGE_ALL;
	TRY(key_after(call, "start-token", &keys.start));
	TRY(key_after(call, "end-token", &keys.end));
	bool wraps = slice_is_null(keys.start) ||
		     (!slice_is_null(keys.end) && slice_compare(keys.start, keys.end) >= 0);
	if (wraps)
		request->keys[request->key_range_count++] =
			(struct key_range){SLICE_EMPTY, keys.end};
	if (!slice_is_null(keys.start))
		request->keys[request->key_range_count++] =
			(struct key_range){keys.start, wraps ? SLICE_NULL : keys.end};
	return NULL;
}

static struct error *
read_request(struct admin_call *call, struct repair_request *request)
{
	*request = (struct repair_request){
		.is_full = admin_flag(call, "full") || admin_flag(call, "validate"),
		.is_preview = admin_flag(call, "preview") || admin_flag(call, "validate"),
		.primary_only = admin_flag(call, "partitioner-range"),
		.pulls = admin_flag(call, "pull"),
		.skips_dead_nodes = admin_flag(call, "force"),
		.cancelled = &call->target->stopping,
		.progress = &call->progress,
	};
	uint64_t threads;
	TRY(admin_number(call, "job-threads", 1, UINT16_MAX, &threads));
	if (admin_flag(call, "paxos-only") && admin_flag(call, "skip-paxos"))
		return error_invalid(call->arena, "Give only one of --paxos-only and --skip-paxos");
	TRY(choose_nodes(call, request));
	return choose_keys(call, request);
}

static struct error *
repair_one(struct admin_call *call, const struct chosen_table *table,
	   const struct repair_request *request)
{
	admin_step(call, "%s.%s", table->keyspace, table->name);
	struct repair_totals totals = {0};
	struct error *error = repair_table(call->target->coordinators[0], call->arena, table->id,
					   request, &totals);
	if (error != NULL && admin_table(call->target, table->id) != NULL)
		return error_prefix(call->arena, error, "Cannot repair %s.%s", table->keyspace,
				    table->name);
	json_open(call->out, NULL, '{');
	json_add_string(call->out, "keyspace", table->keyspace);
	json_add_string(call->out, "table", table->name);
	json_add_count(call->out, "compared_bytes", totals.compared_bytes);
	json_add_count(call->out, "differing_rows", totals.differing_rows);
	json_add_count(call->out, "sent_bytes", totals.sent_bytes);
	json_close(call->out, '}');
	return NULL;
}

static bool
is_chosen(const struct table *view, const chosen_tables *tables)
{
	vec_for_each(table, tables) {
		if (uuid_equal(table->id, view->id) || uuid_equal(table->id, view->view->base))
			return true;
	}
	return false;
}

static struct error *
check_views(struct admin_call *call, const chosen_tables *tables,
	    const struct repair_request *request)
{
	SCOPED(schema_release)
	const struct schema *schema = schema_ref(call->target->clusters[0]->state->schema);
	for (size_t i = 0; i < schema->view_count; i++) {
		const struct table *view = schema->views[i];
		if (!is_chosen(view, tables))
			continue;
		admin_step(call, "%s.%s and its base", view->keyspace, view->name);
		uint64_t mended = 0;
		struct error *error = views_check_now(call->target->coordinators[0], call->arena,
						      view, request, &mended);
		if (error != NULL && admin_table(call->target, view->id) != NULL)
			return error_prefix(call->arena, error,
					    "Cannot compare %s.%s with its base", view->keyspace,
					    view->name);
		json_open(call->out, NULL, '{');
		json_add_string(call->out, "keyspace", view->keyspace);
		json_add_string(call->out, "view", view->name);
		json_add_count(call->out, "mended_rows", mended);
		json_close(call->out, '}');
	}
	return NULL;
}

static struct error *
run_repair(struct admin_call *call)
{
	struct repair_request request;
	chosen_tables tables;
	TRY(read_request(call, &request));
	TRY(admin_choose_tables(call, &tables));
	bool paxos_only = admin_flag(call, "paxos-only");

	json_open(call->out, NULL, '{');
	json_add_boolean(call->out, "preview", request.is_preview);
	json_open(call->out, "tables", '[');
	for (size_t i = 0; i < tables.count && !paxos_only; i++)
		TRY(repair_one(call, &tables.items[i], &request));
	json_close(call->out, ']');
	json_open(call->out, "views", '[');
	if (!paxos_only && repair_request_is_whole(&request))
		TRY(check_views(call, &tables, &request));
	json_close(call->out, ']');

	if (paxos_only || (repair_request_is_whole(&request) && !admin_flag(call, "skip-paxos"))) {
		admin_step(call, "asking every node what may be purged");
		struct error *error =
			repair_confirm_now(call->target->coordinators[0], call->arena);
		if (paxos_only)
			TRY(error);
		json_add_string(call->out, "purging_held_back", error ? error->message : NULL);
	}
	json_close(call->out, '}');
	return NULL;
}

static void
report_repair(struct arena *arena, const struct json *answer)
{
	bool is_preview = report_has_value(answer, "preview", "true");
	json_for_each(table, report_member(answer, "tables"))
		printf("%s: compared %s, %s rows %s, %s on the network\n",
		       report_table_name(arena, table),
		       report_bytes(arena, table, "compared_bytes"),
		       report_text(arena, table, "differing_rows"), is_preview ? "differ" : "sent",
		       report_bytes(arena, table, "sent_bytes"));
	json_for_each(view, report_member(answer, "views"))
		printf("%s.%s: %s rows were out of step with the base\n",
		       report_text(arena, view, "keyspace"), report_text(arena, view, "view"),
		       report_text(arena, view, "mended_rows"));
	if (report_has_text(answer, "purging_held_back"))
		printf("Purging is held back: %s\n",
		       report_text(arena, answer, "purging_held_back"));
}

static const struct admin_option options[] = {
	{"full", "full", NULL, "compare everything, not only what has changed"},
	{"partitioner-range", "pr", NULL, "only the ranges that this node is first for"},
	{"start-token", "st", "TOKEN", "only the tokens after this one"},
	{"end-token", "et", "TOKEN", "only the tokens up to this one"},
	{"in-dc", "dc", "NAME,...", "only the replicas in these data centres"},
	{"in-local-dc", "local", NULL, "only the replicas in this node's data centre"},
	{"in-hosts", "hosts", "ADDR,...", "only the replicas on these nodes"},
	{"pull", "pl", NULL, "write to this node only"},
	{"force", "force", NULL, "leave out the replicas that are down"},
	{"preview", "prv", NULL, "count what differs, and send no rows"},
	{"validate", "vd", NULL, "the same as --full --preview"},
	{"paxos-only", "paxos-only", NULL, "only settle and drop old Paxos state"},
	{"skip-paxos", "skip-paxos", NULL, "leave that, and purging, for later"},
	{"job-threads", "j", "N", "no effect: every shard works"},
	{"sequential", "seq", NULL, "no effect"},
	{"dc-parallel", "dcpar", NULL, "no effect"},
	{"optimise-streams", "os", NULL, "no effect"},
	{"ignore-unreplicated-keyspaces", "iuk", NULL, "no effect: they are always passed over"},
	{"trace", "tr", NULL, "no effect"},
	{0},
};

const struct admin_verb verb_repair = {
	.name = "repair",
	.help = "bring the replicas of this node's ranges into agreement now",
	.arguments = TABLES_ARGUMENTS,
	.options = options,
	.changes = true,
	.unit = "parts",
	.access = ADMIN_OPERATE,
	.run = run_repair,
	.report = report_repair,
};
