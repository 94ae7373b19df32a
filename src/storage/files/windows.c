#include "storage/files/windows.h"

enum {
	LATENESS_DIVISOR = 8 /* A write is late once this part of the next window has gone. */
};

static int64_t
divide_down(int64_t number, int64_t divisor)
{
	return number / divisor - (number % divisor < 0);
}

int64_t
window_of_second(struct time_window_options options, int64_t second)
{
	return divide_down(second, options.seconds);
}

static int64_t
window_of_timestamp(struct time_window_options options, int64_t timestamp)
{
	return window_of_second(options, divide_down(timestamp, options.timestamps_per_second));
}

struct placing
placing_of_tombstone(struct time_window_options options, struct tombstone tombstone)
{
	return (struct placing){window_of_timestamp(options, tombstone.timestamp), LANE_LASTING};
}

struct row_ages {
	int64_t timestamp;
	int64_t written_at; /* Of what has a TTL, in Unix seconds; INT64_MIN if nothing has. */
	bool lasts;
};

static void
note_write(struct row_ages *ages, int64_t timestamp, uint32_t ttl, int64_t expires_at, bool is_live)
{
	ages->timestamp = MAX(ages->timestamp, timestamp);
	if (ttl > 0)
		ages->written_at = MAX(ages->written_at, expires_at - ttl);
	else
		ages->lasts |= is_live;
}

struct placing
placing_of_row(struct time_window_options options, struct slice body)
{
	struct row_reader row;
	row_reader_open(&row, body);
	struct row_ages ages = {
		MAX(row.header.deletion.timestamp, row.header.view_deletion.timestamp), INT64_MIN};
	struct liveness liveness = row.header.liveness;
	if (liveness.timestamp != NO_TIMESTAMP)
		note_write(&ages, liveness.timestamp, liveness.ttl, liveness.expires_at, true);
	for (struct cell cell; row_reader_next(&row, &cell);)
		note_write(&ages, cell.timestamp, cell.ttl, cell.time,
			   cell.kind == CELL_VALUE || cell.kind == CELL_COUNTER);

	struct placing placing = {window_of_timestamp(options, ages.timestamp), LANE_LASTING};
	if (ages.lasts || ages.written_at == INT64_MIN)
		return placing;
	int64_t on_time_from = ages.written_at - options.seconds / LATENESS_DIVISOR;
	placing.lane = window_of_second(options, on_time_from) > placing.window ? LANE_LATE
										: LANE_EXPIRING;
	return placing;
}

struct placing
placing_of_run(struct time_window_options options, const struct run *run)
{
	struct row_summary summary = run_summary(run);
	bool expires = summary.live_until != 0 && summary.live_until != INT64_MAX;
	return (struct placing){window_of_timestamp(options, summary.max_timestamp),
				run->label.lane
					?: expires ? LANE_EXPIRING
						   : LANE_LASTING};
}
