/* md5.h: for the identifiers and tokens that Cassandra derives with it. Not for security. */
#pragma once
#include "base/slice.h"

enum {
	MD5_BYTES = 16
};

void md5(struct slice bytes, uint8_t digest[MD5_BYTES]);
