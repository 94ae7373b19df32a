/* node_vec.h: a list of members. */
#pragma once
#include "base/vec.h"
#include "cluster/ring.h"

typedef VEC(node_id) node_vec;
