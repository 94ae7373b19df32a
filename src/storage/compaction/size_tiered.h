/* size_tiered.h: choosing runs of about the same size to merge. */
#pragma once
#include "storage/tables/state.h"

/**
 * Narrow @runs to those to merge next, or none, and return how many of them all are due to be
 * merged. Reorders them.
 */
size_t size_tiered_select(const struct storage_options *options, run_vec *runs);
