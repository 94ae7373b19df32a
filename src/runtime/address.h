/* address.h: an IPv4 or IPv6 address with a port. These need no running core. */
#pragma once
#include "base/slice.h"

/** Unused bytes are zero, and there is no padding. */
struct address {
	uint8_t bytes[16];
	uint16_t length; /* 4 or 16; 0 for no address. */
	uint16_t port;
};

struct address_text {
	char text[56];
};

/** Reads 1.2.3.4, 1.2.3.4:5, ::1 and [::1]:5. It looks no name up. */
MUST_USE bool address_parse(struct slice text, uint16_t default_port, struct address *address);
/** False unless there are 4 or 16 @bytes. */
MUST_USE bool address_from_bytes(struct slice bytes, uint16_t port, struct address *address);
/** With the port: 1.2.3.4:5 or [::1]:5. */
struct address_text address_format(struct address address);
/** Without the port: 1.2.3.4 or ::1. */
struct address_text address_format_host(struct address address);
bool address_is_loopback(struct address address);
/** 0.0.0.0 or ::. */
bool address_is_wildcard(struct address address);

static inline bool
address_equal(struct address a, struct address b)
{
	return memcmp(&a, &b, sizeof(a)) == 0;
}

static inline struct slice
address_bytes(const struct address *address)
{
	return slice_of(address->bytes, address->length);
}

static inline struct address
address_with_port(struct address address, uint16_t port)
{
	address.port = port;
	return address;
}
