#include "storage/index/key_stream.h"

#include "row/search/matcher.h"
#include "row/search/selection.h"
#include "storage/index/terms/merge.h"

enum {
	WINDOW_KEYS_MIN = 256,
	WINDOW_KEYS_MAX = 1 << 16,
	WINDOW_BYTES = 2 << 20, /* Shared by all of a predicate's tests. */
};

struct node {
	struct key_stream stream;
	const struct predicate *predicate;
	bool has_begun;
	struct buffer bytes; /* The key, unless that lies in an entry or a child. */
	struct node *children;

	/* The entries of one term are in key order. Those of several are, a window at a time. */
	struct term_merge merge;
	struct selection window;
	size_t window_at;
	struct slice ceiling; /* No key from here on is wanted. May be null. */
};

struct opening {
	struct index_snapshot *snapshot;
	struct arena *arena;
	struct selection window;
	struct slice ceiling;
};

static struct node *
node_of(struct key_stream *stream)
{
	return container_of(stream, struct node, stream);
}

static struct error *
open_node(const struct opening *opening, const struct predicate *predicate, struct node *node)
{
	struct arena *arena = opening->arena;
	node->predicate = predicate;
	node->bytes = buffer_in(arena);
	node->children = arena_array(arena, struct node, predicate->child_count);
	for (size_t i = 0; i < predicate->child_count; i++)
		TRY(open_node(opening, predicate->children[i], &node->children[i]));
	if (predicate->kind != PREDICATE_TEST)
		return NULL;
	const struct index_view *view;
	TRY(index_snapshot_view(opening->snapshot, predicate->source.index, &view));
	node->merge = term_merge_of(arena, view, false);
	node->window = opening->window;
	node->ceiling = opening->ceiling;
	return NULL;
}

struct error *
key_stream_open(struct index_snapshot *snapshot, struct arena *arena, const struct search *search,
		const struct predicate *predicate, struct key_stream **stream)
{
	size_t keys = MIN(2 * search_rows_expected(search) + WINDOW_KEYS_MIN, WINDOW_KEYS_MAX);
	struct opening opening = {
		snapshot, arena, {keys, WINDOW_BYTES / MAX(predicate_count_tests(predicate), 1U)}};
	struct slice end =
		search->key_count ? search->keys[search->key_count - 1].end : SLICE_EMPTY;
	if (!slice_is_null(end)) {
		struct buffer ceiling = buffer_in(arena);
		row_key_put_bound(&ceiling, end);
		opening.ceiling = buffer_slice(&ceiling);
	}
	struct node *root = arena_new(arena, struct node);
	*stream = &root->stream;
	return open_node(&opening, predicate, root);
}

static void
close_node(struct node *node)
{
	if (node->predicate == NULL)
		return;
	for (size_t i = 0; i < node->predicate->child_count; i++)
		close_node(&node->children[i]);
	term_merge_close(&node->merge);
	if (node->window.items.items != NULL)
		selection_free(&node->window);
}

void
key_stream_close(struct key_stream **stream)
{
	if (*stream != NULL)
		close_node(node_of(*stream));
}

void
key_stream_rewind(struct key_stream *stream)
{
	struct node *node = node_of(stream);
	node->has_begun = false;
	for (size_t i = 0; i < node->predicate->child_count; i++)
		key_stream_rewind(&node->children[i].stream);
}

static struct error *
seek_in_term(struct node *node, struct slice target)
{
	struct term_range range = node->predicate->ranges[0];
	buffer_set(&node->bytes, range.start);
	buffer_put(&node->bytes, target);
	range.start = buffer_slice(&node->bytes);
	TRY(node->has_begun ? term_merge_skip(&node->merge, range.start)
			    : term_merge_seek(&node->merge, range));
	node->stream.key = entry_parse(node->merge.entry).row;
	return NULL;
}

static struct error *
fill_window(struct node *node, struct slice target)
{
	const struct predicate *test = node->predicate;
	struct term_merge *merge = &node->merge;
	if (node->has_begun) {
		RARE_PATH("index: another window of a range");
		node->window.limit = MIN(4 * node->window.limit, WINDOW_KEYS_MAX);
	}
	selection_reset(&node->window);
	node->window_at = 0;
	for (size_t i = 0; i < test->range_count; i++) {
		TRY(term_merge_seek(merge, test->ranges[i]));
		while (!slice_is_null(merge->entry)) {
			struct entry entry = entry_parse(merge->entry);
			if (slice_compare(entry.row, target) >= 0 &&
			    (slice_is_null(node->ceiling) ||
			     slice_compare(entry.row, node->ceiling) < 0) &&
			    pattern_admits(test, entry.term))
				selection_add(&node->window, entry.row, SLICE_EMPTY);
			TRY(term_merge_next(merge));
			fiber_maybe_yield();
		}
	}
	selection_finish(&node->window);
	return NULL;
}

static struct error *
seek_in_window(struct node *node, struct slice target)
{
	const struct selection *window = &node->window;
	if (!node->has_begun ||
	    (!slice_is_null(window->cutoff) && slice_compare(target, window->cutoff) > 0))
		TRY(fill_window(node, target));
	while (node->window_at < window->items.count &&
	       slice_compare(window->items.items[node->window_at].key, target) < 0)
		node->window_at++;
	node->stream.key = node->window_at < window->items.count
				   ? window->items.items[node->window_at].key
				   : SLICE_NULL;
	return NULL;
}

static struct error *
seek_test(struct node *node, struct slice target)
{
	struct key_stream *stream = &node->stream;
	stream->is_open = term_source_is_wide(&node->predicate->source);
	struct slice from = target;
	if (stream->is_open)
		from.len = row_key_position_at(target) ?: target.len;
	TRY(node->predicate->is_one_term ? seek_in_term(node, from) : seek_in_window(node, from));
	if (stream->is_open && !slice_is_null(stream->key) &&
	    slice_compare(stream->key, target) < 0) {
		buffer_set(&node->bytes, target);
		stream->key = buffer_slice(&node->bytes);
	}
	return NULL;
}

static struct error *
seek_any(struct node *node, struct slice target)
{
	struct key_stream least = {0};
	for (size_t i = 0; i < node->predicate->child_count; i++) {
		struct key_stream *child = &node->children[i].stream;
		TRY(key_stream_seek(child, target));
		if (slice_is_null(child->key))
			continue;
		int order = slice_is_null(least.key) ? -1 : slice_compare(child->key, least.key);
		if (order < 0 || (order == 0 && child->is_open))
			least = *child;
	}
	node->stream = least;
	return NULL;
}

/* Each child in turn leaps to where the one before has got, until all agree. */
static struct error *
seek_all(struct node *node, struct slice target)
{
	size_t count = node->predicate->child_count;
	buffer_set(&node->bytes, target);
	for (size_t at = 0, agreeing = 0; agreeing < count; at = (at + 1) % count, agreeing++) {
		struct key_stream *child = &node->children[at].stream;
		TRY(key_stream_seek(child, buffer_slice(&node->bytes)));
		if (slice_is_null(child->key)) {
			node->stream.key = SLICE_NULL;
			return NULL;
		}
		if (!slice_equal(child->key, buffer_slice(&node->bytes))) {
			buffer_set(&node->bytes, child->key);
			agreeing = 0;
			fiber_maybe_yield();
		}
	}
	node->stream = (struct key_stream){buffer_slice(&node->bytes), true};
	for (size_t i = 0; i < count; i++)
		node->stream.is_open &= node->children[i].stream.is_open;
	return NULL;
}

struct error *
key_stream_seek(struct key_stream *stream, struct slice target)
{
	struct node *node = node_of(stream);
	if (node->has_begun &&
	    (slice_is_null(stream->key) || slice_compare(stream->key, target) >= 0))
		return NULL;
	enum predicate_kind kind = node->predicate->kind;
	TRY(kind == PREDICATE_TEST  ? seek_test(node, target)
	    : kind == PREDICATE_ANY ? seek_any(node, target)
				    : seek_all(node, target));
	node->has_begun = true;
	return NULL;
}
