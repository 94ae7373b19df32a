/* node_vec.h: a list of members. */
#pragma once
#include "base/vec.h"
#include "cluster/ring.h"

typedef VEC(node_id) node_vec;

static inline bool
node_vec_has(const node_vec *nodes, node_id node)
{
	vec_for_each(other, nodes)
		if (*other == node)
			return true;
	return false;
}
