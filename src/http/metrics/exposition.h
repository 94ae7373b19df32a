/* exposition.h: Prometheus's text format. Every name gets the prefix manto_. */
#pragma once
#include "base/distribution.h"

/** Before the samples of @name. @type is "counter", "gauge" or "histogram"; @help may be NULL. */
void metric_declare(struct buffer *out, const char *name, const char *type, const char *help);
/** @labels, which may be empty, and one more. */
const char *metric_label(struct arena *arena, const char *labels, const char *name,
			 const char *value);
void metric_put(struct buffer *out, const char *name, const char *labels, uint64_t value);
/** In seconds, with a bucket for every @doublings from 4 µs to 17 s. */
void metric_put_durations(struct buffer *out, const char *name, const char *labels,
			  const struct distribution *nanoseconds, unsigned doublings);
