/* time_zone.h: what a region's clocks showed, from the system's time zone files. */
#pragma once
#include "base/error.h"

/**
 * The offset of the zone @name, a region or an abbreviation, when its clocks show @local seconds
 * since 1970. A time that is skipped or repeated takes the offset from before the change.
 */
MUST_USE struct error *time_zone_offset(struct arena *arena, struct slice name, int64_t local,
					int *seconds_east);
