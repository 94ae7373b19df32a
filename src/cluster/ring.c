#include "cluster/ring.h"

#include "base/text_codec.h"

static struct member
copy_member(struct arena *arena, const struct member *member)
{
	struct member copy = *member;
	copy.datacenter = arena_strdup(arena, member->datacenter);
	copy.rack = arena_strdup(arena, member->rack);
	struct slice *tokens = arena_array(arena, struct slice, member->token_count);
	for (size_t i = 0; i < member->token_count; i++)
		tokens[i] = arena_copy(arena, member->tokens[i]);
	copy.tokens = tokens;
	return copy;
}

static int
compare_tokens(const void *left, const void *right)
{
	const struct ring_token *a = left, *b = right;
	int order = slice_compare(a->token, b->token);
	return order ? order : COMPARE(a->node, b->node);
}

static void
gather_tokens(struct ring *ring)
{
	size_t total = 0;
	for (size_t node = 0; node < ring->member_count; node++)
		total += ring->members[node].token_count;
	ring->tokens = arena_array(&ring->arena, struct ring_token, total);
	for (size_t node = 0; node < ring->member_count; node++) {
		const struct member *member = &ring->members[node];
		for (size_t i = 0; member->state == MEMBER_NORMAL && i < member->token_count; i++)
			ring->tokens[ring->token_count++] = (struct ring_token){
				member->tokens[i], key_prefix(member->tokens[i]), (node_id)node};
	}
	qsort(ring->tokens, ring->token_count, sizeof(*ring->tokens), compare_tokens);
}

/* How much @node has in common with the acceptors chosen so far; UINT_MAX if it is one. */
static unsigned
crowding(const struct ring *ring, size_t node)
{
	const struct member *member = &ring->members[node];
	unsigned score = 0;
	for (size_t i = 0; i < ring->acceptor_count; i++) {
		const struct member *chosen = &ring->members[ring->acceptors[i]];
		if (chosen == member)
			return UINT32_MAX;
		if (chosen->datacenter_index == member->datacenter_index)
			score += ACCEPTORS_MAX + (strcmp(chosen->rack, member->rack) == 0);
	}
	return score;
}

static bool
may_accept(const struct member *member)
{
	return member->state == MEMBER_NORMAL && !member->is_lost;
}

/* An even number would survive no more failures than one fewer. Older members win ties. */
static void
choose_acceptors(struct ring *ring)
{
	size_t normal = 0;
	for (size_t node = 0; node < ring->member_count; node++)
		normal += may_accept(&ring->members[node]);
	size_t wanted = normal ? MIN((normal - 1) | 1, (size_t)ACCEPTORS_MAX) : 0;
	while (ring->acceptor_count < wanted) {
		size_t best = 0;
		unsigned lowest = UINT32_MAX;
		for (size_t node = 0; node < ring->member_count; node++) {
			unsigned score = crowding(ring, node);
			if (may_accept(&ring->members[node]) && score < lowest) {
				best = node;
				lowest = score;
			}
		}
		ring->acceptors[ring->acceptor_count++] = (node_id)best;
	}
}

const struct ring *
ring_new(enum partitioner partitioner, const struct member *members, size_t count)
{
	ASSERT(count <= MEMBERS_MAX);
	struct ring *ring = xcalloc(1, sizeof(*ring));
	ring->references = 1;
	ring->partitioner = partitioner;
	ring->members = arena_array(&ring->arena, struct member, count);
	ring->member_count = count;
	ring->datacenters = arena_array(&ring->arena, const char *, count);
	for (size_t node = 0; node < count; node++) {
		struct member *member = &ring->members[node];
		*member = copy_member(&ring->arena, &members[node]);
		if (ring_find_datacenter(ring, member->datacenter) < 0)
			ring->datacenters[ring->datacenter_count++] = member->datacenter;
		member->datacenter_index = (uint16_t)ring_find_datacenter(ring, member->datacenter);
	}
	gather_tokens(ring);
	choose_acceptors(ring);
	return ring;
}

struct member *
ring_copy_members(const struct ring *ring, struct arena *arena)
{
	struct member *members = arena_array(arena, struct member, ring->member_count + 1);
	memcpy(members, ring->members, ring->member_count * sizeof(*members));
	return members;
}

const struct ring *
ring_with(const struct ring *ring, size_t node, const struct member *member)
{
	ASSERT(node <= ring->member_count);
	SCOPED(arena_free) struct arena arena = {0};
	struct member *members = ring_copy_members(ring, &arena);
	members[node] = *member;
	return ring_new(ring->partitioner, members, MAX(ring->member_count, node + 1));
}

const struct ring *
ring_union(const struct ring *a, const struct ring *b)
{
	if (a == b)
		return ring_ref(a);
	struct ring *ring = xcalloc(1, sizeof(*ring));
	ring->references = 1;
	ring->partitioner = a->partitioner;
	ring->tokens =
		arena_array(&ring->arena, struct ring_token, a->token_count + b->token_count);
	for (size_t i = 0, j = 0; i < a->token_count || j < b->token_count;) {
		int order = i == a->token_count ? 1
			    : j == b->token_count
				    ? -1
				    : slice_compare(a->tokens[i].token, b->tokens[j].token);
		struct ring_token token = order <= 0 ? a->tokens[i] : b->tokens[j];
		token.token = arena_copy(&ring->arena, token.token);
		ring->tokens[ring->token_count++] = token;
		i += order <= 0;
		j += order >= 0;
	}
	return ring;
}

const struct ring *
ring_ref(const struct ring *ring)
{
	((struct ring *)ring)->references++;
	return ring;
}

void
ring_unref(const struct ring *ring)
{
	struct ring *owned = (struct ring *)ring;
	if (owned == NULL || --owned->references > 0)
		return;
	arena_free(&owned->arena);
	free(owned);
}

void
ring_release(const struct ring **ring)
{
	ring_unref(*ring);
}

int
ring_find_host(const struct ring *ring, struct uuid host_id)
{
	for (size_t node = 0; node < ring->member_count; node++)
		if (ring->members[node].state != MEMBER_REMOVED &&
		    uuid_equal(ring->members[node].host_id, host_id))
			return (int)node;
	return -1;
}

int
ring_find_address(const struct ring *ring, struct address address)
{
	for (size_t node = 0; node < ring->member_count; node++)
		if (ring->members[node].state != MEMBER_REMOVED &&
		    address_equal(ring->members[node].address, address))
			return (int)node;
	return -1;
}

int
ring_find_datacenter(const struct ring *ring, const char *name)
{
	for (size_t i = 0; i < ring->datacenter_count; i++)
		if (strcmp(ring->datacenters[i], name) == 0)
			return (int)i;
	return -1;
}

size_t
ring_search(const struct ring *ring, struct slice token)
{
	uint64_t prefix = key_prefix(token);
	size_t low = 0, high = ring->token_count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct ring_token *at = &ring->tokens[middle];
		if (at->prefix != prefix ? at->prefix < prefix
					 : slice_compare(at->token, token) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void
member_write(struct buffer *out, const struct member *member)
{
	buffer_put_uuid(out, member->host_id);
	buffer_put_u8(out, (uint8_t)member->state);
	buffer_put_u8(out, member->is_lost);
	buffer_put_sized(out, address_bytes(&member->address));
	buffer_put_le16(out, member->address.port);
	buffer_put_le16(out, member->native_port);
	buffer_put_text(out, member->datacenter);
	buffer_put_text(out, member->rack);
	buffer_put_varint(out, member->token_count);
	for (size_t i = 0; i < member->token_count; i++)
		buffer_put_sized(out, member->tokens[i]);
}

struct member
member_read(struct reader *in, struct arena *arena, enum partitioner partitioner)
{
	struct member member = {.host_id = reader_uuid(in)};
	uint8_t state = reader_u8(in);
	member.state = MIN(state, MEMBER_REMOVED);
	member.is_lost = reader_u8(in);
	struct slice address = reader_sized(in);
	if (state > MEMBER_REMOVED ||
	    !address_from_bytes(address, reader_le16(in), &member.address))
		reader_fail(in);
	member.native_port = reader_le16(in);
	member.datacenter = reader_text(in, arena);
	member.rack = reader_text(in, arena);
	member.token_count = reader_count(in);
	struct slice *tokens = arena_array(arena, struct slice, member.token_count);
	size_t width = partitioner_prefix_size(partitioner);
	for (size_t i = 0; i < member.token_count; i++) {
		tokens[i] = reader_sized(in);
		if (width != 0 && tokens[i].len != width)
			reader_fail(in);
	}
	member.tokens = tokens;
	return member;
}
