#include "storage/sstable/pack.h"

#include "base/reader.h"

enum {
	HEAD_BYTES = 48, /* How much of a record is compared. */
	REPEAT_MAX = 15,
	LITERALS_MAX = 13,
	END_AT_SAME_SIZE = 14,
	END_AFTER_COUNT = 15,
	STEP_BYTES_MAX = HEAD_BYTES + 1 + VARINT_MAX_BYTES, /* For one record. */
	SHORT_COPY = 16,
};

/* Copies SHORT_COPY bytes, whatever is needed of them: a fixed size takes no branch. */
static inline void
copy_short(uint8_t *to, const uint8_t *from)
{
	uint8_t bytes[SHORT_COPY];
	memcpy(bytes, from, sizeof(bytes));
	memcpy(to, bytes, sizeof(bytes));
}

/* A bit for each of the first @size bytes that is the same in both, with one beside it. */
static inline uint64_t
find_repeats(const uint8_t *record, const uint8_t *before, size_t size)
{
	const uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
	uint64_t same = 0;
#pragma GCC unroll 6
	for (size_t at = 0; at < HEAD_BYTES; at += 8) {
		uint64_t difference = load_le64(record + at) ^ load_le64(before + at);
		uint64_t zeros = ~(((difference & low_bits) + low_bits) | difference | low_bits);
		same |= (zeros * 0x0002040810204081 >> 56) << at;
	}
	same &= ((uint64_t)1 << MIN(size, HEAD_BYTES)) - 1;
	return same & (same << 1 | same >> 1);
}

struct packer {
	uint8_t *steps;
	uint8_t *literals;
};

static inline void
pack_record(struct packer *packer, const uint8_t *record, size_t size, size_t size_before)
{
	uint64_t repeats = find_repeats(record, record - size_before, MIN(size, size_before));
	const uint8_t *at = record;
	size_t repeat;
	for (;;) {
		repeat = (size_t)__builtin_ctzll(~repeats | 1 << REPEAT_MAX);
		repeats >>= repeat;
		at += repeat;
		if (repeats == 0)
			break;
		size_t count = (size_t)__builtin_ctzll(repeats | 1 << LITERALS_MAX);
		*packer->steps++ = (uint8_t)(repeat << 4 | count);
		copy_short(packer->literals, at);
		packer->literals += count;
		repeats >>= count;
		at += count;
	}
	size_t rest = size - (size_t)(at - record);
	*packer->steps++ =
		(uint8_t)(repeat << 4 | (size == size_before ? END_AT_SAME_SIZE : END_AFTER_COUNT));
	if (size != size_before)
		packer->steps = store_varint(packer->steps, rest);
	packer->literals = mempcpy(packer->literals, at, rest);
}

void
pack(struct slice bytes, const uint32_t *ends, size_t count, struct buffer *out,
     struct buffer *scratch)
{
	out->len = scratch->len = 0;
	buffer_reserve(out, sizeof(uint32_t) + count * STEP_BYTES_MAX);
	struct packer packer = {out->data + sizeof(uint32_t),
				buffer_reserve(scratch, bytes.len + SHORT_COPY)};
	size_t start = 0;
	size_t size_before = 0;
	for (size_t i = 0; i < count; i++) {
		pack_record(&packer, bytes.ptr + start, ends[i] - start, size_before);
		size_before = ends[i] - start;
		start = ends[i];
	}
	out->len = (size_t)(packer.steps - out->data);
	store_le32(out->data, (uint32_t)(out->len - sizeof(uint32_t)));
	buffer_put(out, slice_of(scratch->data, (size_t)(packer.literals - scratch->data)));
}

bool
unpack_up_to(struct slice packed, uint8_t *out, size_t *size)
{
	struct reader whole = reader_of(packed);
	struct reader steps = reader_of(reader_bytes(&whole, reader_le32(&whole)));
	const uint8_t *literals = whole.at;
	const uint8_t *end = out + *size;
	const uint8_t *record = out;
	size_t size_before = 0;
	while (steps.at < steps.end) {
		size_t repeat = *steps.at >> 4;
		size_t count = *steps.at++ & 15;
		size_t room = (size_t)(end - out);
		if (repeat > room || (repeat > 0 && (size_t)(out - record) + repeat > size_before))
			return false;
		if (likely(room >= SHORT_COPY))
			copy_short(out, out - size_before);
		else
			memmove(out, out - size_before, repeat);
		out += repeat;

		room = MIN(room - repeat, (size_t)(whole.end - literals));
		if (likely(count <= LITERALS_MAX && room >= SHORT_COPY)) {
			copy_short(out, literals);
			out += count;
			literals += count;
			continue;
		}
		bool ends_record = count > LITERALS_MAX;
		if (ends_record)
			count = count == END_AFTER_COUNT ? reader_varint(&steps)
							 : size_before - (size_t)(out - record);
		if (count > room)
			return false;
		out = mempcpy(out, literals, count);
		literals += count;
		if (ends_record) {
			size_before = (size_t)(out - record);
			record = out;
		}
	}
	*size -= (size_t)(end - out);
	return !whole.failed && !steps.failed && literals == whole.end;
}

bool
unpack(struct slice packed, uint8_t *out, size_t size)
{
	size_t got = size;
	return unpack_up_to(packed, out, &got) && got == size;
}
