#include "sim/workloads/rows/model.h"

#include "base/buffer.h"

/* A TTL counts in whole seconds, on one clock, and is judged on another. */
#define EXPIRY_DOUBT (SECOND + CLOCK_DIFFERENCE_MAX)

void
model_put(struct model *model, struct model_write *write, int partition, int row, enum slot slot,
	  int32_t shows, int timestamp_offset)
{
	__auto_type effects = &model->slots[partition][row][slot];
	struct effect effect = {
		write, 2 * (write->timestamp + timestamp_offset) + (shows == SHOWS_NULL), shows};
	vec_push(&model->run->arena, effects, effect);
	size_t at = effects->count - 1;
	for (; at > 0 && effects->items[at - 1].rank > effect.rank; at--)
		effects->items[at] = effects->items[at - 1];
	effects->items[at] = effect;
}

void
model_conclude(struct model *model, struct model_write *write, const struct answer *answer)
{
	write->outcome = answer->outcome;
	write->sent_at = answer->sent_at;
	write->done_at = answer->done_at;
	if (write->outcome == OUTCOME_REFUSED && write->was_shown)
		fail(model->run, "write %d was refused, but a read has shown it", write->id);
}

/* The fewest replicas that take part at @consistency. */
static unsigned
copies_at(const struct run *run, enum consistency consistency)
{
	unsigned first = run->replicas[0] / 2 + 1;
	unsigned second = run->replicas[1] > 0 ? run->replicas[1] / 2 + 1 : 0;
	switch (consistency) {
	case CONSISTENCY_ALL:
		return replica_count(run);
	case CONSISTENCY_QUORUM:
		return replica_count(run) / 2 + 1;
	case CONSISTENCY_EACH_QUORUM:
		return first + second;
	case CONSISTENCY_LOCAL_QUORUM:
		return second > 0 ? MIN(first, second) : first;
	case CONSISTENCY_ANY:
		/* Its hint is delivered in the end. */
		return run->is_calm;
	default:
		return 1;
	}
}

static bool
erases(const struct erasure *erasure, const struct model_write *write)
{
	return !erasure->only_altered || write->fills_altered;
}

bool
model_altered_since(const struct model *model, uint64_t since)
{
	vec_for_each(erasure, &model->erasures)
		if ((*erasure)->only_altered && (*erasure)->added_again_at >= since)
			return true;
	return false;
}

/* The pairs of levels that meet whatever the factors, and whoever has yet to hand over. */
static bool
meet_amid_changes(const struct run *run, enum consistency written, enum consistency read)
{
	bool read_is_quorum = read == CONSISTENCY_QUORUM || read == CONSISTENCY_ALL ||
			      (read == CONSISTENCY_LOCAL_QUORUM && !run->spans_datacenters);
	if (written == CONSISTENCY_LOCAL_QUORUM && run->spans_datacenters)
		return read == CONSISTENCY_ALL;
	return written != CONSISTENCY_ANY && written != CONSISTENCY_ONE && read_is_quorum;
}

/* A data centre that loses its replicas has no new quorum to meet. */
static enum consistency
worth_of(const struct run *run, enum consistency level)
{
	return level == CONSISTENCY_LOCAL_QUORUM && run->has_retired_datacenter ? CONSISTENCY_ONE
										: level;
}

/* Once the ring is at rest, a write holds its level among the new replicas, whenever it was made.
 */
static bool
levels_meet(const struct run *run, struct evidence evidence, const struct sighting *sighting)
{
	enum consistency written = worth_of(run, evidence.level);
	enum consistency read = worth_of(run, sighting->consistency);
	if ((written == CONSISTENCY_EACH_QUORUM || written == CONSISTENCY_ALL) &&
	    read == CONSISTENCY_LOCAL_QUORUM)
		return true;
	if (sighting->sent_at < run->ring_rests_since)
		return meet_amid_changes(run, written, read);
	if ((written == CONSISTENCY_ANY || written == CONSISTENCY_ONE) &&
	    evidence.since <= run->node_lost_at)
		return false;
	return copies_at(run, written) + copies_at(run, read) > replica_count(run);
}

static bool
is_binding(const struct model *model, const struct model_write *write, struct evidence evidence,
	   const struct sighting *sighting)
{
	if (!evidence.exists || evidence.known_at > sighting->sent_at ||
	    !levels_meet(model->run, evidence, sighting))
		return false;
	vec_for_each(erasure, &model->erasures)
		if (erases(*erasure, write) && (*erasure)->done_at > evidence.since)
			return false;
	return true;
}

static bool
must_be_seen(const struct model *model, const struct model_write *write, int row,
	     const struct sighting *sighting)
{
	struct evidence answer = {write->sent_at, write->done_at, write->outcome == OUTCOME_DONE,
				  write->consistency};
	return is_binding(model, write, answer, sighting) ||
	       is_binding(model, write, write->shown[row], sighting);
}

static bool
may_be_seen(const struct model *model, const struct model_write *write,
	    const struct sighting *sighting)
{
	vec_for_each(erasure, &model->erasures)
		if (erases(*erasure, write) && write->done_at <= (*erasure)->last_sent_at &&
		    (*erasure)->done_at <= sighting->sent_at)
			return false;
	return write->outcome != OUTCOME_REFUSED;
}

static bool
can_show(const struct effect *effect, int32_t shows, const struct sighting *sighting)
{
	const struct model_write *write = effect->write;
	if (effect->shows == SHOWS_NULL || write->ttl == 0)
		return shows == effect->shows;
	uint64_t ttl = write->ttl * SECOND;
	if (shows == SHOWS_NULL)
		return sighting->done_at + EXPIRY_DOUBT >= write->sent_at + ttl;
	return shows == effect->shows && (write->done_at == NEVER ||
					  sighting->sent_at <= write->done_at + ttl + EXPIRY_DOUBT);
}

struct search {
	struct model *model;
	const struct sighting *sighting;
	uint64_t number;
	int row; /* Where it stands. */
	int slot;
};

/* NULL if the slot is empty. */
static const struct effect *
top_effect(const struct search *search)
{
	const struct model *model = search->model;
	__auto_type effects = &model->slots[search->sighting->partition][search->row][search->slot];
	for (size_t i = effects->count; i-- > 0;) {
		const struct model_write *write = effects->items[i].write;
		if (write->left_out_of != search->number &&
		    may_be_seen(model, write, search->sighting))
			return &effects->items[i];
	}
	return NULL;
}

/* Move on to the next slot that was seen. Begin at row 0, slot -1. */
static bool
next_slot(struct search *search)
{
	for (; search->row <= STATIC_ROW; search->row++, search->slot = -1)
		while (search->sighting->has_row[search->row] && ++search->slot < SLOTS)
			if (search->sighting->shows[search->row][search->slot] != SHOWS_ANYTHING)
				return true;
	return false;
}

/*
 * Start from all the writes. One that is on top of a slot and does not match it is in no set that
 * fits, so leave it out, and begin again. That ends with the largest set that fits, if any does.
 */
static bool
find_fitting_set(struct search *search)
{
	const struct sighting *sighting = search->sighting;
	for (search->row = 0, search->slot = -1; next_slot(search);) {
		int32_t shows = sighting->shows[search->row][search->slot];
		const struct effect *top = top_effect(search);
		if (top ? can_show(top, shows, sighting) : shows == SHOWS_NULL)
			continue;
		if (top == NULL || must_be_seen(search->model, top->write, search->row, sighting))
			return false;
		top->write->left_out_of = search->number;
		search->row = 0;
		search->slot = -1;
	}
	return true;
}

__attribute__((noreturn)) static void
report(const struct search *search)
{
	const struct model *model = search->model;
	const struct sighting *sighting = search->sighting;
	struct buffer text = {0};
	__auto_type effects = &model->slots[sighting->partition][search->row][search->slot];
	for (size_t i = effects->count; i-- > 0 && effects->count - i <= 6;) {
		const struct model_write *write = effects->items[i].write;
		buffer_printf(&text, "\n  write %d puts %d, sent at %.6f: %s", write->id,
			      effects->items[i].shows, seconds(write->sent_at),
			      must_be_seen(model, write, search->row, sighting) ? "must be seen"
			      : !may_be_seen(model, write, sighting)		? "must not be seen"
			      : write->left_out_of == search->number ? "does not fit what was seen"
								     : "may be seen");
	}
	fail(model->run,
	     "rows: the read sent at %.6f shows %d in partition %d, row %d, slot %d, which no set "
	     "of writes explains%s",
	     seconds(sighting->sent_at), sighting->shows[search->row][search->slot],
	     sighting->partition, search->row, search->slot, buffer_string(&text));
}

static bool
is_needed(struct model *model, struct model_write *write, const struct sighting *sighting)
{
	struct search search = {model, sighting, ++model->searches};
	write->left_out_of = search.number;
	return !find_fitting_set(&search);
}

/* A read repair spreads only the rows that were read; a node on its own has the whole write. */
static void
hold_to(struct model *model, struct model_write *write, int row, const struct sighting *sighting)
{
	const struct run *run = model->run;
	write->was_shown = true;
	if (run->machine_count > 1 &&
	    (!model->repairs_on_read || (sighting->consistency != CONSISTENCY_QUORUM &&
					 sighting->consistency != CONSISTENCY_ALL)))
		return;
	sim_tally(run->sim, "checked: a write in doubt was shown, and must stay");
	for (int other = 0; other <= STATIC_ROW; other++)
		if (other == row || run->machine_count == 1)
			write->shown[other] = (struct evidence){
				sighting->sent_at, sighting->done_at, true, CONSISTENCY_QUORUM};
}

void
model_check(struct model *model, const struct sighting *sighting)
{
	struct search search = {model, sighting, ++model->searches};
	if (!find_fitting_set(&search))
		report(&search);

	struct {
		struct model_write *write;
		int row;
	} doubtful[(ROWS + 1) * SLOTS];
	size_t count = 0;
	for (search.row = 0, search.slot = -1; next_slot(&search);) {
		const struct effect *top = top_effect(&search);
		if (top == NULL || must_be_seen(model, top->write, search.row, sighting) ||
		    (count > 0 && doubtful[count - 1].write == top->write &&
		     doubtful[count - 1].row == search.row))
			continue;
		doubtful[count].write = top->write;
		doubtful[count++].row = search.row;
	}
	for (size_t i = 0; i < count; i++)
		if (is_needed(model, doubtful[i].write, sighting))
			hold_to(model, doubtful[i].write, doubtful[i].row, sighting);
}
