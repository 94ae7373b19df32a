#include "cluster/net/link.h"

#include "cluster/messaging.h"
#include "runtime/tls.h"

#define CONNECT_TIMEOUT (2 * SECOND)
#define OPENING_WRITE_TIMEOUT (10 * SECOND)
#define TLS_HANDSHAKE_START SLICE_LITERAL("\x16\x03")
#define READ_BYTES (16 * KIB)
/* A buffer that grew past this is given back when it is next empty. */
#define KEPT_BUFFER_BYTES (512 * KIB)

static void
empty_buffer(struct buffer *buffer)
{
	buffer->len = 0;
	if (buffer->capacity > KEPT_BUFFER_BYTES) {
		buffer_free(buffer);
		*buffer = (struct buffer){0};
	}
}

static struct error *
read_more(struct link *link, struct arena *arena, uint64_t deadline)
{
	struct buffer *input = &link->input;
	if (link->consumed == input->len) {
		empty_buffer(input);
	} else if (link->consumed > 0) {
		input->len -= link->consumed;
		memmove(input->data, input->data + link->consumed, input->len);
	}
	link->consumed = 0;
	uint8_t *room = buffer_reserve(input, READ_BYTES);
	size_t count;
	TRY(socket_read(link->socket, arena, room, input->capacity - input->len, deadline, &count));
	input->len += count;
	return count ? NULL : error_os(arena, ECONNRESET, "the peer closed the connection");
}

static struct error *
read_frame(struct link *link, struct arena *arena, uint64_t seed, uint64_t deadline,
	   struct frame *frame)
{
	for (;;) {
		struct slice bytes = slice_skip(buffer_slice(&link->input), link->consumed);
		size_t size = bytes.len >= FRAME_HEADER_BYTES ? frame_size(bytes.ptr) : 0;
		if (unlikely(link->is_shut))
			return error_os(arena, ECONNRESET, "the connection was shut");
		if (unlikely(size > FRAME_HEADER_BYTES + MESSAGE_MAX_BYTES))
			return error_corrupt(arena, "a frame claims to have %zu bytes", size);
		if (size != 0 && size <= bytes.len) {
			link->consumed += size;
			return frame_parse(slice_of(bytes.ptr, size), seed, frame)
				       ? NULL
				       : error_corrupt(arena, "a frame failed its checksum");
		}
		TRY(read_more(link, arena, deadline));
	}
}

struct error *
link_read(struct link *link, struct arena *arena, struct frame *frame)
{
	return read_frame(link, arena, link->seed, NO_DEADLINE, frame);
}

struct error *
link_dial(struct link *link, struct arena *arena, const struct cluster_config *self,
	  struct address target, const struct frame *opening, uint64_t reply_deadline,
	  struct frame *reply)
{
	struct address source = self->listen;
	bool binds = !address_is_wildcard(source) && source.length == target.length;
	struct socket *socket;
	TRY(socket_connect(arena, binds ? &source : NULL, target, deadline_after(CONNECT_TIMEOUT),
			   &socket));
	link->socket = socket;
	if (!link->is_shut && !self->dials_without_tls)
		TRY(socket_connect_tls(socket, arena, self->tls, reply_deadline));
	struct buffer bytes = buffer_in(arena);
	buffer_put(&bytes, WIRE_MAGIC);
	frame_write(&bytes, 0, opening);
	if (!link->is_shut)
		TRY(socket_write(socket, arena, buffer_slice(&bytes), reply_deadline));
	return read_frame(link, arena, 0, reply_deadline, reply);
}

struct error *
link_read_opening(struct socket *socket, struct arena *arena, uint64_t deadline,
		  struct frame *opening)
{
	uint8_t *bytes = arena_alloc(arena, OPENING_MAX_BYTES);
	TRY(socket_read_exactly(socket, arena, bytes, WIRE_MAGIC.len, deadline));
	if (slice_starts_with(slice_of(bytes, WIRE_MAGIC.len), TLS_HANDSHAKE_START))
		return error_new(arena, ERROR_CONFIG,
				 "it speaks TLS, and this node has no --internode-tls-cert");
	if (!slice_equal(slice_of(bytes, WIRE_MAGIC.len), WIRE_MAGIC))
		return error_corrupt(arena, "it does not speak the protocol between Manto nodes");
	TRY(socket_read_exactly(socket, arena, bytes, FRAME_HEADER_BYTES, deadline));
	size_t size = frame_size(bytes);
	if (size > OPENING_MAX_BYTES)
		return error_corrupt(arena, "its first frame claims to have %zu bytes", size);
	TRY(socket_read_exactly(socket, arena, bytes + FRAME_HEADER_BYTES,
				size - FRAME_HEADER_BYTES, deadline));
	if (!frame_parse(slice_of(bytes, size), 0, opening))
		return error_corrupt(arena, "its first frame failed its checksum");
	return NULL;
}

struct slice
link_refusal(struct arena *arena, const struct error *error)
{
	struct buffer reason = buffer_in(arena), bytes = buffer_in(arena);
	wire_put_error(&reason, error);
	frame_write(&bytes, 0, &(struct frame){FRAME_ERROR, .payload = buffer_slice(&reason)});
	return buffer_slice(&bytes);
}

struct error *
link_answer_opening(struct socket *socket, struct arena *arena, const struct error *error,
		    struct slice reply)
{
	struct buffer bytes = buffer_in(arena);
	if (error == NULL)
		frame_write(&bytes, 0, &(struct frame){FRAME_REPLY, .payload = reply});
	return socket_write(socket, arena,
			    error ? link_refusal(arena, error) : buffer_slice(&bytes),
			    deadline_after(OPENING_WRITE_TIMEOUT));
}

static void
write_backlog(void *arg)
{
	struct link *link = arg;
	SCOPED(arena_free) struct arena arena = {0};
	if (socket_write(link->socket, &arena, buffer_slice(&link->sending), NO_DEADLINE) != NULL)
		link_shut(link);
	empty_buffer(&link->sending);
	if (!link->is_shut)
		core_hook_arm(&link->hook);
}

static void
flush(struct core_hook *hook)
{
	struct link *link = container_of(hook, struct link, hook);
	if (link->sending.len > 0 || link->queued.len == 0)
		return;
	struct slice bytes = buffer_slice(&link->queued);
	size_t sent = socket_try_write(link->socket, bytes);
	if (sent < bytes.len) {
		buffer_set(&link->sending, slice_skip(bytes, sent));
		wait_group_spawn(&link->writer, FIBER_FOREGROUND, write_backlog, link);
	}
	empty_buffer(&link->queued);
}

void
link_start(struct link *link)
{
	link->is_started = true;
	link->hook.run = flush;
	if (!link->is_shut)
		core_hook_arm(&link->hook);
}

void
link_put(struct link *link, const struct frame *frame)
{
	if (unlikely(link->is_shut))
		return;
	frame_write(&link->queued, link->seed, frame);
	if (link->is_started)
		core_hook_arm(&link->hook);
}

void
link_shut(struct link *link)
{
	if (link->socket != NULL && !link->is_shut)
		socket_shutdown(link->socket);
	link->is_shut = true;
	core_hook_disarm(&link->hook);
}

void
link_close(struct link *link)
{
	link_shut(link);
	wait_group_wait(&link->writer);
	socket_close(link->socket);
	buffer_free(&link->input);
	buffer_free(&link->queued);
	buffer_free(&link->sending);
}
