/* verbs.c: every admin verb, in the order of the help. */
#include "http/admin.h"

/* clang-format off */
#define VERBS(X) \
	X(status) \
	X(ring) \
	X(info) \
	X(describecluster) \
	X(getendpoints) \
	X(tablestats) \
	X(tablehistograms) \
	X(toppartitions) \
	X(largepartitions) \
	X(querystats) \
	X(compactionstats) \
	X(flush) \
	X(compact) \
	X(repair) \
	X(garbagecollect) \
	X(verify) \
	X(scrub) \
	X(snapshot) \
	X(listsnapshots) \
	X(clearsnapshot) \
	X(drain) \
	X(reloadssl) \
	X(init) \
	X(decommission) \
	X(removenode) \
	X(move) \
	X(netstats) \
	X(cancel) \
	X(recover) \
	X(enablehandoff) \
	X(disablehandoff)

/* clang-format on */

#define DECLARE(name) extern const struct admin_verb verb_##name;
#define ADDRESS(name) &verb_##name,

VERBS(DECLARE)

const struct admin_verb *const admin_verbs[] = {VERBS(ADDRESS) NULL};
