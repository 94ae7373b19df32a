#include "storage/sstable/mortality.h"

#include <math.h>

enum {
	CELL_OVERHEAD_BYTES = 4
};

uint64_t
mortality_dead_before(const struct mortality *mortality, int64_t time)
{
	uint64_t steps = 0;
	while (steps < MORTALITY_STEPS && mortality->times[steps] < time)
		steps++;
	return mortality->mortal_items * steps / MORTALITY_STEPS;
}

int64_t
mortality_time_of_share(const struct mortality *mortality, double share)
{
	double wanted = share * (double)mortality->items;
	if ((double)mortality->mortal_items <= wanted)
		return INT64_MAX;
	size_t step = (size_t)(wanted / (double)mortality->mortal_items * MORTALITY_STEPS);
	return mortality->times[MIN(step, MORTALITY_STEPS - 1)];
}

void
mortality_write(struct buffer *out, const struct mortality *mortality)
{
	buffer_put_varint(out, mortality->items);
	buffer_put_varint(out, mortality->mortal_items);
	for (size_t i = 0; i < MORTALITY_STEPS && mortality->mortal_items > 0; i++)
		buffer_put_varint(out, zigzag_encode(mortality->times[i]));
}

void
mortality_read(struct reader *in, struct mortality *mortality)
{
	*mortality = (struct mortality){.items = reader_varint(in)};
	mortality->mortal_items = reader_varint(in);
	for (size_t i = 0; i < MORTALITY_STEPS && mortality->mortal_items > 0; i++)
		mortality->times[i] = zigzag_decode(reader_varint(in));
}

static void
note(struct mortality_sampler *sampler, int64_t time, double weight)
{
	sampler->last_time = sampler->weight > 0 ? MAX(sampler->last_time, time) : time;
	sampler->weight += weight;
	if (sampler->weight <= (double)((uint64_t)sampler->count << sampler->thinnings))
		return;
	if (sampler->count == MORTALITY_SAMPLES) {
		sampler->count /= 2;
		sampler->thinnings++;
		for (size_t i = 0; i < sampler->count; i++)
			sampler->samples[i] = sampler->samples[2 * i + i % 2];
	}
	sampler->samples[sampler->count++] = time;
}

void
mortality_note_tombstone(struct mortality_sampler *sampler, int64_t deleted_at)
{
	note(sampler, deleted_at, 1);
}

struct row_weights {
	size_t all;
	size_t mortal;
	int64_t last_time;
};

static void
weigh(struct row_weights *weights, size_t bytes, bool is_mortal, int64_t time)
{
	weights->all += CELL_OVERHEAD_BYTES + bytes;
	if (is_mortal) {
		weights->mortal += CELL_OVERHEAD_BYTES + bytes;
		weights->last_time = MAX(weights->last_time, time);
	}
}

void
mortality_note_row(struct mortality_sampler *sampler, struct slice body)
{
	struct row_reader row;
	row_reader_open(&row, body);
	const struct row_header *header = &row.header;
	struct row_weights weights = {.last_time = INT64_MIN};
	if (header->liveness.timestamp != NO_TIMESTAMP)
		weigh(&weights, 0, header->liveness.ttl > 0, header->liveness.expires_at);
	if (tombstone_is_set(header->deletion))
		weigh(&weights, 0, true, header->deletion.deleted_at);
	if (tombstone_is_set(header->view_deletion))
		weigh(&weights, 0, true, header->view_deletion.deleted_at);
	for (struct cell cell; row_reader_next(&row, &cell);)
		weigh(&weights, cell.path.len + cell.value.len,
		      cell.ttl > 0 || cell.kind == CELL_TOMBSTONE ||
			      cell.kind == CELL_COLUMN_TOMBSTONE,
		      cell.time);
	if (weights.mortal > 0)
		note(sampler, weights.last_time, (double)weights.mortal / (double)weights.all);
}

static int
compare_times(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

struct mortality
mortality_conclude(struct mortality_sampler *sampler, uint64_t items)
{
	struct mortality mortality = {items, (uint64_t)ceil(sampler->weight)};
	if (sampler->count == 0)
		return mortality;
	qsort(sampler->samples, sampler->count, sizeof(sampler->samples[0]), compare_times);
	for (size_t i = 0; i < MORTALITY_STEPS - 1; i++)
		mortality.times[i] =
			sampler->samples[((i + 1) * sampler->count - 1) / MORTALITY_STEPS];
	mortality.times[MORTALITY_STEPS - 1] = sampler->last_time;
	return mortality;
}
