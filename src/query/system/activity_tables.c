/* activity_tables.c: who is connected to this node, and what it has been doing. */
#include "base/utf8.h"
#include "query/system/clients.h"
#include "query/system/rows.h"
#include "runtime/counter_totals.h"
#include "runtime/mailbox.h"

/* Each shard in turn adds to it, while the reader waits. */
struct survey {
	struct system_rows *rows;
	client_vec clients;
};

static void
add_clients(void *arg)
{
	struct survey *survey = arg;
	const struct client_source *source = survey->rows->service->shards[core_index()]->clients;
	if (source != NULL)
		source->list(source, survey->rows->arena, &survey->clients);
}

static void
set_options(struct system_rows *rows, const struct client *client)
{
	struct slice *options = client->options.items;
	for (size_t i = 0; i < client->options.count; i++)
		options[i] = utf8_prefix(options[i], SIZE_MAX);
	for (size_t i = 0; i < client->options.count; i += 2) {
		if (slice_equal(options[i], SLICE_LITERAL("DRIVER_NAME")))
			rows_set(rows, "driver_name", options[i + 1]);
		if (slice_equal(options[i], SLICE_LITERAL("DRIVER_VERSION")))
			rows_set(rows, "driver_version", options[i + 1]);
	}
	rows_set_items(rows, "client_options", options, client->options.count);
}

static void
fill_clients(struct system_rows *rows)
{
	struct survey survey = {rows};
	for (unsigned shard = 0; shard < core_count(); shard++)
		core_call(shard, add_clients, &survey);
	vec_for_each(client, &survey.clients) {
		rows_set_inet(rows, "address", client->address);
		rows_set_integer(rows, "port", client->address.port);
		rows_set_text(rows, "hostname", address_format_host(client->address).text);
		rows_set_text(rows, "connection_stage",
			      client->is_ready		 ? "ready"
			      : client->protocol_version ? "authenticating"
							 : "established");
		rows_set_text(rows, "keyspace_name", client->keyspace);
		rows_set_integer(rows, "request_count", (int64_t)client->request_count);
		rows_set_boolean(rows, "ssl_enabled", client->tls_protocol != NULL);
		rows_set_text(rows, "ssl_protocol", client->tls_protocol);
		rows_set_text(rows, "ssl_cipher_suite", client->tls_cipher);
		if (client->protocol_version != 0) {
			rows_set_integer(rows, "protocol_version", client->protocol_version);
			rows_set_text(rows, "username",
				      client->role
					      ?: client->is_ready ? "anonymous"
								  : NULL);
			set_options(rows, client);
		}
		rows_add(rows);
	}
}

static void
fill_metrics(struct system_rows *rows)
{
	counter_totals totals = counter_totals_gather(rows->arena);
	vec_for_each(total, &totals) {
		rows_set_text(rows, "name", total->name);
		rows_set_integer(rows, "value", (int64_t)total->sum);
		rows_add(rows);
	}
}

const struct system_table activity_tables[] = {
	{"system_views", "clients", "The connections to this node's CQL port",
	 "address inet key, port int asc, client_options frozen<map<text, text>>, "
	 "connection_stage text, driver_name text, driver_version text, hostname text, "
	 "keyspace_name text, protocol_version int, request_count bigint, ssl_cipher_suite text, "
	 "ssl_enabled boolean, ssl_protocol text, username text",
	 fill_clients},
	{"system_views", "metrics", "This node's counters, added up over its shards",
	 "name text key, value bigint", fill_metrics},
	{0},
};
