#include "cluster/failure_detector.h"

#include <math.h>

enum {
	AVERAGED_HEARTBEATS = 32,
	/* A longer gap was an outage, and says nothing of the usual pace. */
	LONGEST_USUAL_INTERVALS = 8,
};

struct failure_detector
failure_detector_begin(uint64_t now, uint64_t expected_interval)
{
	return (struct failure_detector){now, (double)expected_interval};
}

void
failure_detector_hear(struct failure_detector *detector, uint64_t now, uint64_t expected_interval)
{
	uint64_t interval = MAX(now - detector->last_heard, expected_interval);
	if (interval <= LONGEST_USUAL_INTERVALS * expected_interval)
		detector->mean_interval +=
			((double)interval - detector->mean_interval) / AVERAGED_HEARTBEATS;
	detector->last_heard = now;
}

/* Intervals are taken to be exponentially distributed. */
double
failure_detector_phi(const struct failure_detector *detector, uint64_t now)
{
	return (double)(now - detector->last_heard) / detector->mean_interval * M_LOG10E;
}
