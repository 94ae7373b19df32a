/* names.c: members and tokens as people write them. */
#include "base/sort.h"
#include "cluster/change/parts.h"

typedef VEC(const char *) text_vec;

static text_vec
split(struct arena *arena, const char *list)
{
	text_vec items = {0};
	char *rest = arena_strdup(arena, list);
	for (const char *item; (item = strsep(&rest, ", ")) != NULL;)
		if (item[0] != '\0')
			vec_push(arena, &items, item);
	return items;
}

bool
member_answers_to(const struct member *member, const char *name)
{
	struct uuid host_id;
	if (uuid_parse(slice_of_string(name), &host_id))
		return uuid_equal(host_id, member->host_id);
	struct address address;
	return address_parse(slice_of_string(name), member->address.port, &address) &&
	       address_equal(address, member->address);
}

static struct error *
find_member(struct arena *arena, const struct ring *ring, const char *name, node_id except,
	    node_id *found)
{
	size_t matches = 0;
	for (node_id node = 0; node < ring->member_count; node++) {
		if (node != except && ring->members[node].state != MEMBER_REMOVED &&
		    member_answers_to(&ring->members[node], name)) {
			*found = node;
			matches++;
		}
	}
	if (matches > 1)
		return error_new(arena, ERROR_CONFIG,
				 "several members are at %s; give a host id from `manto status`",
				 name);
	if (matches == 0 && member_answers_to(&ring->members[except], name))
		*found = except;
	else if (matches == 0)
		return error_new(arena, ERROR_CONFIG,
				 "no member has the address or host id '%s'; see `manto status`",
				 name);
	return NULL;
}

struct error *
members_parse(struct arena *arena, const struct ring *ring, const char *names, node_id except,
	      node_vec *nodes)
{
	bool *is_named = arena_array(arena, bool, ring->member_count);
	text_vec items = split(arena, names);
	vec_for_each(item, &items) {
		node_id node = 0;
		TRY(find_member(arena, ring, *item, except, &node));
		is_named[node] = true;
	}
	*nodes = (node_vec){0};
	for (node_id node = 0; node < ring->member_count; node++)
		if (is_named[node])
			vec_push(arena, nodes, node);
	return nodes->count > 0 ? NULL : error_new(arena, ERROR_CONFIG, "no member is named");
}

struct error *
tokens_parse(struct arena *arena, const struct ring *ring, const char *text, size_t node,
	     struct member *member)
{
	text_vec items = split(arena, text);
	if (items.count == 0 || items.count > MEMBER_TOKENS_MAX)
		return error_new(arena, ERROR_CONFIG, "a node has 1 to %d tokens",
				 MEMBER_TOKENS_MAX);
	struct slice *tokens = arena_array(arena, struct slice, items.count);
	for (size_t i = 0; i < items.count; i++) {
		if (!token_parse(ring->partitioner, arena, items.items[i], &tokens[i]))
			return error_new(arena, ERROR_CONFIG, "'%s' is not a token of %s",
					 items.items[i], partitioner_name(ring->partitioner));
		const struct ring_token *next = &ring->tokens[ring_search(ring, tokens[i])];
		if (next < ring->tokens + ring->token_count && next->node != node &&
		    slice_equal(next->token, tokens[i]))
			return error_new(
				arena, ERROR_CONFIG, "the token %s belongs to %s", items.items[i],
				address_format_host(ring->members[next->node].address).text);
	}
	qsort(tokens, items.count, sizeof(*tokens), compare_slices);
	for (size_t i = 1; i < items.count; i++)
		if (slice_equal(tokens[i - 1], tokens[i]))
			return error_new(arena, ERROR_CONFIG, "the token %s is given twice",
					 token_format(ring->partitioner, arena, tokens[i]));
	member->tokens = tokens;
	member->token_count = items.count;
	return NULL;
}

const char *
cluster_describe_change(const struct cluster *cluster, struct arena *arena,
			const struct transition *transition)
{
	if (transition->keyspace != NULL)
		return arena_printf(arena, "the change of replication of %s", transition->keyspace);
	struct address_text owner = cluster_member_name(cluster, transition->owner);
	if (transition->gone_count == 0)
		return arena_printf(arena, "the %s of %s", transition_kind_name(transition->kind),
				    owner.text);
	bool replaces = transition->kind == TRANSITION_REPLACE;
	struct buffer text = buffer_in(arena);
	buffer_put_string(&text, replaces ? "the replacement of " : "the removal of ");
	for (size_t i = 0; i < transition->gone_count; i++)
		buffer_printf(&text, "%s%s", i > 0 ? ", " : "",
			      cluster_member_name(cluster, transition->gone[i]).text);
	if (replaces)
		buffer_printf(&text, " by %s", owner.text);
	return buffer_string(&text);
}
