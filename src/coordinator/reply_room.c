#include "coordinator/reply_room.h"

#include "runtime/budget.h"

enum {
	MEMORY_DIVISOR = 16,
	FREE_EXCESS_BYTES = 8 << 10,
	COPIES = 3, /* The reply, its merge with others, and the client's result. */
	FADING_DIVISOR = 16,
};

void
reply_room_init(struct reply_room *room)
{
	*room = (struct reply_room){.bytes.available = budget_limit() / MEMORY_DIVISOR};
}

/* The largest are served alone. */
static size_t
room_for(size_t excess)
{
	return MIN(COPIES * excess, budget_limit() / MEMORY_DIVISOR);
}

/* A little more, as other replicas and later rows differ. */
static size_t
excess_of(const struct reply_claim *claim, size_t bytes)
{
	return bytes > claim->free_bytes ? bytes + bytes / 8 - claim->free_bytes : 0;
}

/* Only a read that is known to be large ever waits. */
struct reply_claim
reply_claim_begin(struct reply_room *room, uint32_t byte_limit)
{
	struct reply_claim claim = {room,
				    (uint64_t)byte_limit + byte_limit / 4 + FREE_EXCESS_BYTES};
	size_t excess = room->recent_excess;
	if (unlikely(excess > 0) && semaphore_try_acquire(&room->bytes, room_for(excess))) {
		claim.excess = excess;
		claim.taken = room_for(excess);
	}
	return claim;
}

bool
reply_claim_widen(struct reply_claim *claim, size_t bytes, uint64_t deadline)
{
	size_t excess = excess_of(claim, bytes);
	reply_claim_end(claim);
	if (!semaphore_acquire_until(&claim->room->bytes, room_for(excess), deadline))
		return false;
	claim->excess = excess;
	claim->taken = room_for(excess);
	return true;
}

void
reply_claim_note(struct reply_claim *claim, size_t bytes)
{
	size_t faded = claim->room->recent_excess / FADING_DIVISOR * (FADING_DIVISOR - 1);
	claim->room->recent_excess = MAX(faded, excess_of(claim, bytes));
}

void
reply_claim_end(struct reply_claim *claim)
{
	if (unlikely(claim->taken > 0))
		semaphore_release(&claim->room->bytes, claim->taken);
	claim->excess = claim->taken = 0;
}
