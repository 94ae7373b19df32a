/* failure_detector.h: how strongly a silence suggests that a node is down (phi accrual). */
#pragma once
#include "base/base.h"

/** Times are in nanoseconds. */
struct failure_detector {
	uint64_t last_heard;
	double mean_interval;
};

/** Begin afresh, with a heartbeat at @now. */
struct failure_detector failure_detector_begin(uint64_t now, uint64_t expected_interval);
void failure_detector_hear(struct failure_detector *detector, uint64_t now,
			   uint64_t expected_interval);
/** The chance of so long a silence from a live node is 10 to the minus this. */
double failure_detector_phi(const struct failure_detector *detector, uint64_t now);
