#include "runtime/address.h"

#include <arpa/inet.h>
#include <stdio.h>

static bool
parse_port(const char *text, uint16_t *port)
{
	size_t digits = strspn(text, "0123456789");
	if (digits == 0 || digits > 5 || text[digits] != '\0')
		return false;
	unsigned long value = strtoul(text, NULL, 10);
	*port = (uint16_t)value;
	return value <= UINT16_MAX;
}

static bool
parse_host(const char *text, int family, struct address *address)
{
	address->length = family == AF_INET ? 4 : 16;
	return inet_pton(family, text, address->bytes) == 1;
}

bool
address_parse(struct slice text, uint16_t default_port, struct address *address)
{
	char copy[sizeof(struct address_text)];
	if (text.len == 0 || text.len >= sizeof(copy) || memchr(text.ptr, '\0', text.len) != NULL)
		return false;
	*slice_store((uint8_t *)copy, text) = '\0';
	*address = (struct address){.port = default_port};

	if (copy[0] == '[') {
		char *end = strchr(copy, ']');
		if (end == NULL)
			return false;
		*end++ = '\0';
		return parse_host(copy + 1, AF_INET6, address) &&
		       (*end == '\0' || (*end == ':' && parse_port(end + 1, &address->port)));
	}
	char *colon = strchr(copy, ':');
	if (colon == NULL)
		return parse_host(copy, AF_INET, address);
	if (strchr(colon + 1, ':') != NULL)
		return parse_host(copy, AF_INET6, address);
	*colon = '\0';
	return parse_host(copy, AF_INET, address) && parse_port(colon + 1, &address->port);
}

bool
address_from_bytes(struct slice bytes, uint16_t port, struct address *address)
{
	if (bytes.len != 4 && bytes.len != 16)
		return false;
	*address = (struct address){.length = (uint16_t)bytes.len, .port = port};
	memcpy(address->bytes, bytes.ptr, bytes.len);
	return true;
}

struct address_text
address_format_host(struct address address)
{
	struct address_text host = {0};
	inet_ntop(address.length == 16 ? AF_INET6 : AF_INET, address.bytes, host.text,
		  sizeof(host.text));
	return host;
}

struct address_text
address_format(struct address address)
{
	struct address_text whole;
	(void)snprintf(whole.text, sizeof(whole.text),
		       address.length == 16 ? "[%.45s]:%u" : "%.45s:%u",
		       address_format_host(address).text, address.port);
	return whole;
}

bool
address_is_loopback(struct address address)
{
	static const uint8_t ipv6_loopback[16] = {[15] = 1};
	static const uint8_t mapped_loopback[13] = {[10] = 0xff, 0xff, 127};
	if (address.length == 4)
		return address.bytes[0] == 127;
	return memcmp(address.bytes, ipv6_loopback, sizeof(ipv6_loopback)) == 0 ||
	       memcmp(address.bytes, mapped_loopback, sizeof(mapped_loopback)) == 0;
}

bool
address_is_wildcard(struct address address)
{
	static const uint8_t zeros[16];
	return address.length != 0 && memcmp(address.bytes, zeros, sizeof(zeros)) == 0;
}
