#include "cluster/snitch.h"

#include <ctype.h>

#define SNITCH_PACKAGE "org.apache.cassandra.locator."

static struct slice
trim(struct slice text)
{
	while (text.len > 0 && isspace(text.ptr[0]))
		text = slice_skip(text, 1);
	while (text.len > 0 && isspace(text.ptr[text.len - 1]))
		text.len--;
	return text;
}

/* The last value of @key among lines of "key=value" or "key: value"; NULL if it has none. */
static const char *
property(struct arena *arena, struct slice text, const char *key)
{
	const char *value = NULL;
	while (text.len > 0) {
		const uint8_t *newline = memchr(text.ptr, '\n', text.len);
		size_t length = newline ? (size_t)(newline - text.ptr) + 1 : text.len;
		struct slice line = trim(slice_of(text.ptr, length));
		text = slice_skip(text, length);
		if (!slice_starts_with(line, slice_of_string(key)))
			continue;
		line = trim(slice_skip(line, strlen(key)));
		if (line.len > 1 && (line.ptr[0] == '=' || line.ptr[0] == ':'))
			value = arena_string(arena, trim(slice_skip(line, 1)));
	}
	return value;
}

struct error *
snitch_locate(struct arena *arena, const char *name, struct slice rackdc,
	      struct cluster_config *config)
{
	const char *snitch = name ? name : "GossipingPropertyFileSnitch";
	if (strncmp(snitch, SNITCH_PACKAGE, strlen(SNITCH_PACKAGE)) == 0)
		snitch += strlen(SNITCH_PACKAGE);
	const char *datacenter = "datacenter1", *rack = "rack1";
	if (strcmp(snitch, "GossipingPropertyFileSnitch") == 0) {
		if (!slice_is_null(rackdc)) {
			datacenter = property(arena, rackdc, "dc");
			rack = property(arena, rackdc, "rack");
		}
	} else if (strcmp(snitch, "RackInferringSnitch") == 0) {
		struct address address =
			config->broadcast.length ? config->broadcast : config->listen;
		datacenter = arena_printf(arena, "%u", address.bytes[1]);
		rack = arena_printf(arena, "%u", address.bytes[2]);
	} else if (strcmp(snitch, "SimpleSnitch") != 0) {
		return error_new(arena, ERROR_CONFIG,
				 "endpoint_snitch %s is not supported: use SimpleSnitch, "
				 "RackInferringSnitch or GossipingPropertyFileSnitch, or give "
				 "--dc and --rack",
				 snitch);
	}
	config->snitch = arena_printf(arena, SNITCH_PACKAGE "%s", snitch);
	config->datacenter = config->datacenter ? config->datacenter : datacenter;
	config->rack = config->rack ? config->rack : rack;
	if (config->datacenter == NULL || config->rack == NULL)
		return error_new(arena, ERROR_CONFIG,
				 "cassandra-rackdc.properties needs a line dc=NAME and a line "
				 "rack=NAME");
	return NULL;
}
