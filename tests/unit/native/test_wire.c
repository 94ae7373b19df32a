#include "base/prng.h"
#include "base/vec.h"
#include "native/wire/compression.h"
#include "native/wire/decoder.h"
#include "native/wire/encoder.h"
#include "native/wire/frame.h"
#include "native/wire/notation.h"
#include "support/check.h"

#define BODY_BYTES_MAX (300 * KIB)

static const struct wire_format formats[] = {
	{false, WIRE_UNCOMPRESSED}, {false, WIRE_LZ4}, {false, WIRE_SNAPPY},
	{true, WIRE_UNCOMPRESSED},  {true, WIRE_LZ4},
};

struct envelopes {
	VEC(struct envelope) all;
};

static void
put_envelope(struct wire_encoder *encoder, const struct envelope *envelope)
{
	size_t body_at = wire_encoder_begin(encoder, envelope);
	buffer_put(&encoder->envelopes, envelope->body);
	wire_encoder_end(encoder, body_at);
}

/* Feed @bytes in pieces of random sizes. An oversized envelope comes out with a null body. */
static struct error *
decode(struct arena *arena, struct wire_format format, struct slice bytes, struct prng *prng,
       struct envelopes *found)
{
	SCOPED(wire_decoder_free)
	struct wire_decoder decoder = {.format = format, .body_bytes_max = BODY_BYTES_MAX};
	for (;;) {
		struct envelope envelope;
		enum wire_decoded decoded;
		TRY(wire_decoder_next(&decoder, arena, &envelope, &decoded));
		assert_true(decoder.received.capacity <= BODY_BYTES_MAX + ENVELOPE_HEADER_BYTES);
		if (decoded != WIRE_NEED_MORE) {
			if (decoded == WIRE_ENVELOPE &&
			    envelope_unpack(arena, format, BODY_BYTES_MAX, &envelope) != NULL)
				envelope.body = SLICE_NULL;
			vec_push(arena, &found->all, envelope);
			continue;
		}
		if (bytes.len == 0)
			return NULL;
		size_t capacity;
		uint8_t *space = wire_decoder_space(&decoder, &capacity);
		size_t count = 1 + prng_below(prng, prng_one_in(prng, 2) ? 12 : capacity);
		count = MIN(MIN(count, capacity), bytes.len);
		memcpy(space, bytes.ptr, count);
		wire_decoder_received(&decoder, count);
		bytes = slice_skip(bytes, count);
	}
}

static struct slice
random_body(struct arena *arena, struct prng *prng)
{
	static const size_t edges[] = {
		0, COMPRESSION_WORTHWHILE_BYTES, FRAME_PAYLOAD_MAX - ENVELOPE_HEADER_BYTES - 1,
		2 * FRAME_PAYLOAD_MAX - ENVELOPE_HEADER_BYTES - 1, BODY_BYTES_MAX - 1};
	size_t size = prng_one_in(prng, 4)
			      ? edges[prng_below(prng, ARRAY_SIZE(edges))] + prng_below(prng, 3)
			      : prng_below(prng, 2000);
	uint8_t *body = arena_calloc(arena, size + 8, 1);
	size_t step = prng_one_in(prng, 2) ? 8 : 200;
	for (size_t at = 0; at < size; at += step)
		store_le64(body + at, prng_next(prng));
	return slice_of(body, size);
}

TEST(envelopes_survive_every_format_and_split)
{
	for (uint64_t seed = 0; seed < 60; seed++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct prng prng = {seed};
		struct wire_format format = formats[seed % ARRAY_SIZE(formats)];
		SCOPED(wire_encoder_free) struct wire_encoder encoder = {.format = format};
		struct buffer stream = buffer_in(&arena);
		struct envelope sent[12];
		for (size_t i = 0; i < ARRAY_SIZE(sent); i++) {
			sent[i] = (struct envelope){.version = format.framed ? 5 : 4,
						    .opcode = OPCODE_QUERY,
						    .stream = (int16_t)prng_next(&prng),
						    .body = random_body(&arena, &prng)};
			put_envelope(&encoder, &sent[i]);
			if (prng_one_in(&prng, 4) || i + 1 == ARRAY_SIZE(sent))
				buffer_put(&stream, wire_encoder_seal(&encoder));
		}
		struct envelopes found = {0};
		assert_ok(decode(&arena, format, buffer_slice(&stream), &prng, &found));
		assert_int_equal(found.all.count, ARRAY_SIZE(sent));
		for (size_t i = 0; i < ARRAY_SIZE(sent); i++) {
			assert_int_equal(found.all.items[i].stream, sent[i].stream);
			if (sent[i].body.len > BODY_BYTES_MAX)
				assert_true(slice_is_null(found.all.items[i].body));
			else
				assert_slice_equal(found.all.items[i].body, sent[i].body);
		}
	}
}

TEST(what_precedes_the_change_of_format_stays_bare)
{
	SCOPED(wire_encoder_free) struct wire_encoder encoder = {0};
	struct envelope ready = {.version = 5, .is_response = true, .opcode = OPCODE_READY};
	put_envelope(&encoder, &ready);
	wire_encoder_set_format(&encoder, (struct wire_format){.framed = true});
	put_envelope(&encoder, &ready);
	/* The frame is as the Python driver encodes it. */
	assert_slice_equal(wire_encoder_seal(&encoder),
			   SLICE_LITERAL("\x85\0\0\0\x02\0\0\0\0"
					 "\x09\x00\x02\xa4\xc8\xc1\x85\x00\x00\x00\x02\x00\x00\x00"
					 "\x00\x4f\x5a\x5d\x99"));
}

TEST(any_flipped_bit_of_a_frame_is_caught)
{
	for (enum wire_compression compression = WIRE_UNCOMPRESSED; compression <= WIRE_LZ4;
	     compression++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct buffer frame = buffer_in(&arena);
		frame_put(&frame, compression, true, SLICE_LITERAL("\x05\0\0\1\x05\0\0\0\0"));
		for (size_t bit = 0; bit < frame.len * 8; bit++) {
			frame.data[bit / 8] ^= 1 << bit % 8;
			struct envelopes found = {0};
			assert_error(decode(&arena, (struct wire_format){true, compression},
					    buffer_slice(&frame), &(struct prng){bit}, &found),
				     ERROR_PROTOCOL, "CRC");
			frame.data[bit / 8] ^= 1 << bit % 8;
		}
	}
}

static void
expect_framing_error(struct slice first, bool first_whole, bool second_whole, const char *phrase)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct buffer stream = buffer_in(&arena);
	frame_put(&stream, WIRE_UNCOMPRESSED, first_whole, first);
	frame_put(&stream, WIRE_UNCOMPRESSED, second_whole, SLICE_LITERAL("abc"));
	assert_error(decode(&arena, (struct wire_format){.framed = true}, buffer_slice(&stream),
			    &(struct prng){1}, &(struct envelopes){0}),
		     ERROR_PROTOCOL, phrase);
}

TEST(frames_must_line_up_with_envelopes)
{
	struct slice awaits_two_bytes = SLICE_LITERAL("\x05\0\0\1\x07\0\0\0\2");
	expect_framing_error(awaits_two_bytes, true, true, "ends 9 bytes into an envelope");
	expect_framing_error(awaits_two_bytes, false, true, "interrupts an envelope");
	expect_framing_error(awaits_two_bytes, false, false, "runs 1 bytes past");
	expect_framing_error(SLICE_LITERAL("\x05\0\0\1\x07\xff\0\0\0"), true, true, "body length");
	expect_framing_error(SLICE_LITERAL("\x05\0\0"), false, true, "interrupts an envelope");
}

TEST(strings_are_always_utf8)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct buffer out = buffer_in(&arena);
	wire_put_string(&out, "é\xff\xc3");
	assert_slice_equal(buffer_slice(&out), SLICE_LITERAL("\0\4é??"));

	struct buffer text = buffer_in(&arena);
	for (size_t i = 0; i < 40000; i++)
		buffer_put_string(&text, "é");
	out.len = 0;
	wire_put_string(&out, buffer_string(&text));
	assert_int_equal(load_be16(out.data), out.len - 2);
	assert_int_equal(wire_text_prefix(slice_skip(buffer_slice(&out), 2)), UINT16_MAX);
}

TEST(an_oversized_envelope_within_a_frame_spares_the_next)
{
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(wire_decoder_free)
	struct wire_decoder decoder = {{.framed = true}, .body_bytes_max = 2};
	struct buffer stream = buffer_in(&arena);
	frame_put(&stream, WIRE_UNCOMPRESSED, true,
		  SLICE_LITERAL("\5\0\0\1\7\0\0\0\3xyz\5\0\0\2\7\0\0\0\2ok"));
	size_t capacity;
	slice_store(wire_decoder_space(&decoder, &capacity), buffer_slice(&stream));
	wire_decoder_received(&decoder, stream.len);
	struct envelope envelope;
	enum wire_decoded decoded;
	assert_ok(wire_decoder_next(&decoder, &arena, &envelope, &decoded));
	assert_int_equal(decoded, WIRE_OVERSIZED);
	assert_int_equal(envelope.stream, 1);
	wire_decoder_shrink(&decoder);
	assert_ok(wire_decoder_next(&decoder, &arena, &envelope, &decoded));
	assert_int_equal(decoded, WIRE_ENVELOPE);
	assert_slice_equal(envelope.body, SLICE_LITERAL("ok"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(envelopes_survive_every_format_and_split),
		cmocka_unit_test(what_precedes_the_change_of_format_stays_bare),
		cmocka_unit_test(any_flipped_bit_of_a_frame_is_caught),
		cmocka_unit_test(frames_must_line_up_with_envelopes),
		cmocka_unit_test(strings_are_always_utf8),
		cmocka_unit_test(an_oversized_envelope_within_a_frame_spares_the_next),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
