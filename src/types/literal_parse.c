/* literal_parse.c: native values from text. */
#include <arpa/inet.h>

#include "base/uuid.h"
#include "types/calendar.h"
#include "types/composite.h"
#include "types/hex.h"
#include "types/literal.h"
#include "types/number.h"
#include "types/scanner.h"
#include "types/type_name.h"
#include "types/value.h"

static struct error *
unable(struct arena *arena, const char *what, struct slice text)
{
	return error_invalid(arena, "Unable to make %s from '%.*s'", what, SLICE_PRINT(text));
}

static struct error *
parse_text(struct arena *arena, const struct type *type, struct slice text, struct slice *value)
{
	*value = arena_copy(arena, text);
	struct error *error = value_validate(arena, type, text);
	if (error != NULL && type->kind == TYPE_ASCII)
		return error_prefix(arena, error, "Invalid ASCII character in string literal");
	return error;
}

static struct error *
parse_blob(struct arena *arena, struct slice text, struct slice *value)
{
	struct reader reader = reader_of(text);
	struct slice digits = slice_skip(text, scan_accept_word(&reader, "0x") ? 2 : 0);
	if (hex_parse(arena, digits, value))
		return NULL;
	return error_invalid(arena, "cannot parse '%.*s' as hex bytes", SLICE_PRINT(digits));
}

static struct error *
parse_boolean(struct arena *arena, struct slice text, struct slice *value)
{
	*value = value_of_boolean(text_is_word(text, "true"));
	if (value_as_boolean(*value) || text.len == 0 || text_is_word(text, "false"))
		return NULL;
	return unable(arena, "boolean", text);
}

static struct error *
parse_integer(struct arena *arena, size_t size, struct slice text, struct slice *value)
{
	static const char *const names[] = {[1] = "byte", [2] = "short", [4] = "int", [8] = "long"};
	int64_t number;
	bool valid = text_to_integer(text, &number);
	*value = value_of_integer(arena, number, size);
	return valid && value_as_integer(*value) == number ? NULL
							   : unable(arena, names[size], text);
}

static struct error *
parse_real(struct arena *arena, const struct type *type, struct slice text, struct slice *value)
{
	const char *digits = arena_string(arena, text);
	char *end;
	if (type->kind == TYPE_FLOAT)
		*value = value_of_float(arena, strtof(digits, &end));
	else
		*value = value_of_double(arena, strtod(digits, &end));
	/* strtod() also reads hexadecimal numbers and other names. */
	const char *magnitude = digits + (*digits == '-' || *digits == '+');
	bool plain = strspn(digits, "0123456789+-.eE") == text.len ||
		     strcmp(magnitude, "NaN") == 0 || strcmp(magnitude, "Infinity") == 0;
	return plain && end == digits + text.len ? NULL
						 : unable(arena, type_name(arena, type), text);
}

static struct error *
parse_big_number(struct arena *arena, enum type_kind kind, struct slice text, struct slice *value)
{
	SCOPED(decimal_clear) struct decimal decimal = decimal_of_integer(0);
	struct buffer out = buffer_in(arena);
	if (kind == TYPE_VARINT) {
		struct reader reader = reader_of(text);
		scan_sign(&reader);
		scan_digits(&reader);
		if (!reader_finished(&reader) || !decimal_parse(text, &decimal))
			return error_invalid(arena, "unable to make int from '%.*s'",
					     SLICE_PRINT(text));
		decimal_put_varint(&out, &decimal);
	} else {
		if (!decimal_parse(text, &decimal))
			return error_invalid(arena, "unable to make BigDecimal from '%.*s'",
					     SLICE_PRINT(text));
		decimal_put_value(&out, &decimal);
	}
	*value = buffer_slice(&out);
	return NULL;
}

static struct error *
parse_uuid(struct arena *arena, enum type_kind kind, struct slice text, struct slice *value)
{
	struct uuid *uuid = arena_new(arena, struct uuid);
	*value = uuid_slice(uuid);
	bool valid = uuid_parse(text, uuid);
	if (kind == TYPE_UUID)
		return valid ? NULL : unable(arena, "UUID", text);
	if (!valid)
		return error_invalid(arena, "Unknown timeuuid representation: %.*s",
				     SLICE_PRINT(text));
	return uuid->bytes[6] >> 4 == 1
		       ? NULL
		       : error_invalid(arena, "TimeUUID supports only version 1 UUIDs");
}

/* Decimal parts, of which the last fills the bytes that are left: 10.1 is 10.0.0.1. */
static struct error *
parse_ipv4(struct arena *arena, struct slice text, struct slice *value)
{
	struct reader reader = reader_of(text);
	uint64_t address = 0;
	for (unsigned bits_left = 32; bits_left > 0;) {
		uint64_t part = scan_number(&reader, 1, 10);
		unsigned width = bits_left > 8 && scan_accept(&reader, '.') ? 8 : bits_left;
		if (part >> width != 0)
			reader_fail(&reader);
		address = address << width | part;
		bits_left -= width;
	}
	*value = value_of_integer(arena, (int64_t)address, 4);
	return reader_finished(&reader) ? NULL : unable(arena, "inet address", text);
}

/* Host names are not looked up. */
static struct error *
parse_inet(struct arena *arena, struct slice text, struct slice *value)
{
	if (memchr(text.ptr, ':', text.len) == NULL)
		return parse_ipv4(arena, text, value);
	bool bracketed = text.ptr[0] == '[' && text.ptr[text.len - 1] == ']';
	struct slice bare = bracketed ? slice_of(text.ptr + 1, text.len - 2) : text;
	const char *spelled = arena_string(arena, bare);
	struct in6_addr *address = arena_new(arena, struct in6_addr);
	if (strlen(spelled) != bare.len || inet_pton(AF_INET6, spelled, address) != 1)
		return unable(arena, "inet address", text);
	*value = slice_of(address, sizeof(*address));
	if (IN6_IS_ADDR_V4MAPPED(address))
		*value = slice_skip(*value, 12);
	return NULL;
}

static struct error *
parse_temporal(struct arena *arena, enum type_kind kind, struct slice text, struct slice *value)
{
	if (kind == TYPE_DURATION) {
		struct duration duration;
		TRY(duration_parse(arena, text, &duration));
		*value = value_of_duration(arena, duration);
	} else if (kind == TYPE_DATE) {
		uint32_t date;
		TRY(date_parse(arena, text, &date));
		*value = value_of_int(arena, (int32_t)date);
	} else {
		int64_t number;
		TRY(kind == TYPE_TIME ? time_parse(arena, text, &number)
				      : timestamp_parse(arena, text, &number));
		*value = value_of_bigint(arena, number);
	}
	return NULL;
}

/* The text up to the next colon, without the backslashes that protect a colon or an at sign. */
static struct slice
scan_field(struct arena *arena, struct reader *text)
{
	const uint8_t *start = text->at;
	struct buffer field = buffer_in(arena);
	while (reader_left(text) > 0 && scan_peek(text) != ':') {
		uint8_t byte = reader_u8(text);
		bool escapes = byte == '\\' && (scan_peek(text) == ':' || scan_peek(text) == '@');
		buffer_put_u8(&field, escapes ? reader_u8(text) : byte);
	}
	return text->at == start + 1 && *start == '@' ? SLICE_NULL : buffer_slice(&field);
}

static struct error *
parse_tuple(struct arena *arena, const struct type *type, struct slice text, struct slice *value)
{
	struct slice *fields = arena_array(arena, struct slice, type->parameter_count);
	struct reader reader = reader_of(text);
	size_t count = 0;
	do {
		struct slice field = scan_field(arena, &reader);
		if (count < type->parameter_count && !slice_is_null(field))
			TRY(value_parse(arena, type->parameters[count], field, &fields[count]));
		count++;
	} while (scan_accept(&reader, ':'));
	if (count > type->parameter_count)
		return error_invalid(
			arena,
			"Invalid tuple literal: too many elements. Type %s expects %zu but got %zu",
			type_name(arena, type), type->parameter_count, count);
	*value = composite_build(arena, type, fields, count);
	return NULL;
}

struct error *
value_parse(struct arena *arena, const struct type *type, struct slice text, struct slice *value)
{
	*value = SLICE_EMPTY;
	if (text.len == 0 && type->kind != TYPE_DATE && type->kind != TYPE_TIME &&
	    type->kind != TYPE_BOOLEAN)
		return value_validate(arena, type, *value);
	switch (type->kind) {
	case TYPE_ASCII:
	case TYPE_TEXT:
		return parse_text(arena, type, text, value);
	case TYPE_BLOB:
		return parse_blob(arena, text, value);
	case TYPE_BOOLEAN:
		return parse_boolean(arena, text, value);
	case TYPE_TINYINT:
	case TYPE_SMALLINT:
	case TYPE_INT:
	case TYPE_BIGINT:
	case TYPE_COUNTER:
		return parse_integer(arena, type_integer_size(type), text, value);
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		return parse_real(arena, type, text, value);
	case TYPE_VARINT:
	case TYPE_DECIMAL:
		return parse_big_number(arena, type->kind, text, value);
	case TYPE_UUID:
	case TYPE_TIMEUUID:
		return parse_uuid(arena, type->kind, text, value);
	case TYPE_INET:
		return parse_inet(arena, text, value);
	case TYPE_DATE:
	case TYPE_DURATION:
	case TYPE_TIME:
	case TYPE_TIMESTAMP:
		return parse_temporal(arena, type->kind, text, value);
	case TYPE_TUPLE:
		return parse_tuple(arena, type, text, value);
	default:
		return unable(arena, type_name(arena, type), text);
	}
}
