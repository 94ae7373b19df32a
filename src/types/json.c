#include "types/json.h"

#include <ctype.h>
#include <yajl/yajl_parse.h>

enum {
	ESCAPE_BYTES = 6 /* \uXXXX */
};

/* An array or object that is still being read. */
struct open_container {
	struct json *node;
	struct json *last_child;
};

struct tree_builder {
	struct arena *arena;
	struct slice key; /* For the next node. */
	size_t depth;
	struct open_container open[JSON_DEPTH_MAX + 1]; /* The first holds the document. */
};

/* Like each of yajl's callbacks, it returns whether to go on. */
static int
add_node(struct tree_builder *builder, enum json_kind kind, struct slice text)
{
	struct json *node = arena_new(builder->arena, struct json);
	*node = (struct json){
		.kind = kind, .text = arena_copy(builder->arena, text), .key = builder->key};
	builder->key = SLICE_NULL;

	struct open_container *parent = &builder->open[builder->depth];
	*(parent->last_child ? &parent->last_child->next : &parent->node->first) = node;
	parent->last_child = node;
	parent->node->count++;
	if (kind != JSON_ARRAY && kind != JSON_OBJECT)
		return true;
	if (builder->depth == JSON_DEPTH_MAX)
		return false;
	builder->open[++builder->depth] = (struct open_container){node, NULL};
	return true;
}

static int
on_null(void *builder)
{
	return add_node(builder, JSON_NULL, SLICE_LITERAL("null"));
}

static int
on_boolean(void *builder, int truth)
{
	return add_node(builder, JSON_BOOLEAN, slice_of_string(truth ? "true" : "false"));
}

static int
on_number(void *builder, const char *text, size_t length)
{
	return add_node(builder, JSON_NUMBER, slice_of(text, length));
}

static int
on_string(void *builder, const unsigned char *text, size_t length)
{
	return add_node(builder, JSON_STRING, slice_of(text, length));
}

static int
on_key(void *context, const unsigned char *text, size_t length)
{
	struct tree_builder *builder = context;
	builder->key = arena_copy(builder->arena, slice_of(text, length));
	return true;
}

static int
on_object(void *builder)
{
	return add_node(builder, JSON_OBJECT, SLICE_NULL);
}

static int
on_array(void *builder)
{
	return add_node(builder, JSON_ARRAY, SLICE_NULL);
}

static int
on_close(void *context)
{
	struct tree_builder *builder = context;
	builder->depth--;
	return true;
}

static const char *
describe_failure(struct arena *arena, yajl_handle parser, yajl_status status)
{
	if (status == yajl_status_client_canceled)
		return arena_printf(arena, "JSON is nested more than %d deep", JSON_DEPTH_MAX);
	char *text = (char *)yajl_get_error(parser, false, NULL, 0);
	const char *reason = arena_string(arena, slice_of(text, strcspn(text, "\n")));
	yajl_free_error(parser, (unsigned char *)text);
	return reason;
}

enum surrogate {
	SURROGATE_NONE,
	SURROGATE_HIGH,
	SURROGATE_LOW,
};

static enum surrogate
surrogate_at(struct slice text, size_t at)
{
	if (at + ESCAPE_BYTES > text.len || memcmp(text.ptr + at, "\\u", 2) != 0 ||
	    tolower(text.ptr[at + 2]) != 'd' || !isxdigit(text.ptr[at + 3]) ||
	    !isxdigit(text.ptr[at + 4]) || !isxdigit(text.ptr[at + 5]))
		return SURROGATE_NONE;
	int digit = tolower(text.ptr[at + 3]);
	return digit < '8' ? SURROGATE_NONE : digit <= 'b' ? SURROGATE_HIGH : SURROGATE_LOW;
}

size_t
json_find_lone_surrogate(struct slice text)
{
	for (size_t at = 0; at < text.len; at += 2) {
		const uint8_t *escape = memchr(text.ptr + at, '\\', text.len - at);
		if (escape == NULL)
			break;
		at = (size_t)(escape - text.ptr);
		enum surrogate first = surrogate_at(text, at);
		if (first == SURROGATE_NONE)
			continue;
		if (first == SURROGATE_LOW ||
		    surrogate_at(text, at + ESCAPE_BYTES) != SURROGATE_LOW)
			return at;
		at += ESCAPE_BYTES;
	}
	return text.len;
}

/* yajl would take what follows one for its other half, or give bytes that are not UTF-8. */
static struct slice
replace_lone_surrogates(struct arena *arena, struct slice text)
{
	size_t at = json_find_lone_surrogate(text);
	if (at == text.len)
		return text;
	text = arena_copy(arena, text);
	for (; at < text.len; at += json_find_lone_surrogate(slice_skip(text, at)))
		slice_store((uint8_t *)text.ptr + at, SLICE_LITERAL("\\u003f"));
	return text;
}

bool
json_try_parse(struct arena *arena, struct slice text, const struct json **json,
	       struct json_fault *fault)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_close,
		.yajl_start_array = on_array,
		.yajl_end_array = on_close,
	};
	text = replace_lone_surrogates(arena, text);
	struct json document = {0};
	struct tree_builder builder = {.arena = arena, .open = {{&document, NULL}}};
	yajl_handle parser = yajl_alloc(&callbacks, NULL, &builder);
	yajl_status status = yajl_parse(parser, text.ptr, text.len);
	size_t position = yajl_get_bytes_consumed(parser);
	if (status == yajl_status_ok)
		status = yajl_complete_parse(parser);
	if (status != yajl_status_ok)
		*fault = (struct json_fault){describe_failure(arena, parser, status), position};
	yajl_free(parser);
	*json = document.first;
	return status == yajl_status_ok;
}

struct error *
json_parse(struct arena *arena, struct slice text, const struct json **json)
{
	struct json_fault fault;
	if (json_try_parse(arena, text, json, &fault))
		return NULL;
	return error_invalid(arena, "%s (at byte %zu)", fault.reason, fault.position);
}

const struct json *
json_member(const struct json *object, const char *key)
{
	const struct json *found = NULL;
	json_for_each(member, object) {
		if (object->kind == JSON_OBJECT && slice_equal(member->key, slice_of_string(key)))
			found = member;
	}
	return found;
}

void
json_put_string(struct buffer *out, struct slice text)
{
	static const char short_escapes[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
					     ['\r'] = 'r', ['"'] = '"',	 ['\\'] = '\\'};
	buffer_put_u8(out, '"');
	for (size_t i = 0; i < text.len; i++) {
		uint8_t byte = text.ptr[i];
		if (byte < sizeof(short_escapes) && short_escapes[byte] != 0)
			buffer_put_be16(out, (uint16_t)('\\' << 8 | short_escapes[byte]));
		else if (byte < ' ')
			buffer_printf(out, "\\u%04X", byte);
		else
			buffer_put_u8(out, byte);
	}
	buffer_put_u8(out, '"');
}

void
json_put(struct buffer *out, const struct json *json)
{
	if (json->kind == JSON_STRING) {
		json_put_string(out, json->text);
		return;
	}
	if (json->kind != JSON_ARRAY && json->kind != JSON_OBJECT) {
		buffer_put(out, json->text);
		return;
	}
	buffer_put_u8(out, json->kind == JSON_ARRAY ? '[' : '{');
	json_for_each(child, json) {
		if (child != json->first)
			buffer_put_string(out, ", ");
		if (json->kind == JSON_OBJECT) {
			json_put_string(out, child->key);
			buffer_put_string(out, ": ");
		}
		json_put(out, child);
	}
	buffer_put_u8(out, json->kind == JSON_ARRAY ? ']' : '}');
}
