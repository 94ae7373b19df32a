#include "sim/frames.h"

#include "cluster/net/wire.h"
#include "runtime/sim/sim.h"

static int
kind_of(const struct frame *frame)
{
	if (frame->kind != FRAME_REQUEST)
		return KIND_REPLY;
	return frame->verb == VERB_REPLICA ? KIND_REPLICA + frame->payload.ptr[0] : frame->verb;
}

/*
 * The frames that open a connection are left alone. An increment is never repeated: messaging
 * promises that of all requests, and it is the one that relies on it.
 */
struct sighted_frame
frame_sight(struct slice bytes)
{
	if (slice_starts_with(bytes, WIRE_MAGIC))
		return (struct sighted_frame){WIRE_MAGIC.len};
	if (bytes.len < FRAME_HEADER_BYTES || bytes.len < frame_size(bytes.ptr))
		return (struct sighted_frame){0};
	struct frame frame;
	bytes.len = frame_size(bytes.ptr);
	frame_parse(bytes, 0, &frame);
	struct sighted_frame sighted = {bytes.len, kind_of(&frame)};
	if (frame.kind == FRAME_REQUEST || frame.id != 0)
		sighted.faults =
			SIM_MESSAGE_LOST | SIM_MESSAGE_LATE |
			(sighted.kind == KIND_REPLICA + REPLICA_INCREMENT ? 0
									  : SIM_MESSAGE_REPEATED);
	return sighted;
}
