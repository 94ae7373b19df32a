#include "native/message.h"
#include "native/response.h"
#include "support/check.h"
#include "types/value.h"

/* An EXECUTE of version 5 with every optional field. */
#define FULL_EXECUTE                                                                               \
	SLICE_LITERAL("\0\2id"                                                                     \
		      "\0\3rid"                                                                    \
		      "\0\4"                                                                       \
		      "\0\0\1\xff"                                                                 \
		      "\0\3"                                                                       \
		      "\0\1a\0\0\0\1x"                                                             \
		      "\0\1b\xff\xff\xff\xff"                                                      \
		      "\0\1c\xff\xff\xff\xfe"                                                      \
		      "\0\0\0\x64"                                                                 \
		      "\0\0\0\2ps"                                                                 \
		      "\0\x09"                                                                     \
		      "\0\0\0\0\0\0\0\7"                                                           \
		      "\0\2ks"                                                                     \
		      "\xf0\0\0\0")

static struct error *
parse(struct request *request, enum opcode opcode, struct slice body,
      struct client_message *message)
{
	struct envelope envelope = {.version = 5, .opcode = opcode, .body = body};
	return message_parse(&envelope, message, request);
}

TEST(every_parameter_is_read)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct request request = {.arena = &arena};
	struct client_message message = {0};
	assert_ok(parse(&request, OPCODE_EXECUTE, FULL_EXECUTE, &message));
	assert_slice_equal(message.text_or_id, SLICE_LITERAL("id"));
	assert_slice_equal(message.result_id, SLICE_LITERAL("rid"));
	assert_true(message.skip_metadata);
	assert_int_equal(request.consistency, CONSISTENCY_QUORUM);
	assert_int_equal(request.value_count, 3);
	assert_slice_equal(request.names[2], SLICE_LITERAL("c"));
	assert_slice_equal(request.values[0], SLICE_LITERAL("x"));
	assert_true(slice_is_null(request.values[1]));
	assert_true(value_is_unset(request.values[2]));
	assert_int_equal(request.page_size, 100);
	assert_slice_equal(request.paging_state, SLICE_LITERAL("ps"));
	assert_int_equal(request.serial_consistency, CONSISTENCY_LOCAL_SERIAL);
	assert_int_equal(request.timestamp, 7);
	assert_string_equal(request.keyspace, "ks");
	assert_int_equal(request.now, 0xf0000000);
}

TEST(a_body_cut_anywhere_is_refused_with_the_place)
{
	SCOPED(arena_free) struct arena arena = {0};
	for (size_t length = 0; length < FULL_EXECUTE.len; length++) {
		struct slice body = arena_copy(&arena, slice_of(FULL_EXECUTE.ptr, length));
		assert_error(parse(&(struct request){.arena = &arena}, OPCODE_EXECUTE, body,
				   &(struct client_message){0}),
			     ERROR_PROTOCOL,
			     arena_printf(&arena, "of the %zu-byte EXECUTE body", length));
	}
}

static void
expect_encoding(unsigned version, enum error_code code, const char *write_type, struct slice wanted)
{
	struct replica_failure failure = {SLICE_LITERAL("\1\2\3\4"), 9};
	struct error error = {
		.code = code,
		.message = "m",
		.consistency = CONSISTENCY_QUORUM,
		.received = 1,
		.required = 2,
		.data_present = true,
		.write_type = write_type,
		.contentions = 3,
		.failures = &failure,
		.failure_count = 1,
		.keyspace = "k",
		.name = "n",
		.argument_types = (const char *[]){"int"},
		.argument_count = 1,
	};
	SCOPED(buffer_free) struct buffer out = {0};
	response_put_error(&out, version, &error);
	assert_slice_equal(buffer_slice(&out), wanted);
}

#define EXPECT(version, code, write_type, wire_code, fields)                                       \
	expect_encoding(version, code, write_type, SLICE_LITERAL("\0\0" wire_code "\0\1m" fields))
#define ONE_OF_TWO "\0\4\0\0\0\1\0\0\0\2"

TEST(errors_carry_the_fields_of_their_version)
{
	EXPECT(4, ERROR_UNAVAILABLE, NULL, "\x10\0", "\0\4\0\0\0\2\0\0\0\1");
	EXPECT(4, ERROR_READ_TIMEOUT, NULL, "\x12\0", ONE_OF_TWO "\1");
	EXPECT(3, ERROR_READ_FAILURE, NULL, "\x12\0", ONE_OF_TWO "\1");
	EXPECT(4, ERROR_READ_FAILURE, NULL, "\x13\0", ONE_OF_TWO "\0\0\0\1\1");
	EXPECT(5, ERROR_READ_FAILURE, NULL, "\x13\0", ONE_OF_TWO "\0\0\0\1\4\1\2\3\4\0\x09\1");
	EXPECT(3, ERROR_WRITE_FAILURE, "BATCH", "\x11\0", ONE_OF_TWO "\0\5BATCH");
	EXPECT(4, ERROR_WRITE_FAILURE, "BATCH", "\x15\0", ONE_OF_TWO "\0\0\0\1\0\5BATCH");
	EXPECT(4, ERROR_WRITE_TIMEOUT, "CAS", "\x11\0", ONE_OF_TWO "\0\3CAS");
	EXPECT(5, ERROR_WRITE_TIMEOUT, "CAS", "\x11\0", ONE_OF_TWO "\0\3CAS\0\3");
	EXPECT(5, ERROR_WRITE_TIMEOUT, "SIMPLE", "\x11\0", ONE_OF_TWO "\0\6SIMPLE");
	EXPECT(4, ERROR_CAS_WRITE_UNKNOWN, NULL, "\x11\0", ONE_OF_TWO "\0\3CAS");
	EXPECT(5, ERROR_CAS_WRITE_UNKNOWN, NULL, "\x17\0", ONE_OF_TWO);
	EXPECT(3, ERROR_FUNCTION_FAILURE, NULL, "\x22\0", "");
	EXPECT(4, ERROR_FUNCTION_FAILURE, NULL, "\x14\0", "\0\1k\0\1n\0\1\0\3int");
	EXPECT(4, ERROR_ALREADY_EXISTS, NULL, "\x24\0", "\0\1k\0\1n");
}

TEST(impossible_fields_are_refused)
{
	const struct {
		struct envelope envelope;
		const char *complaint;
	} cases[] = {
		{{5, .is_response = true, .opcode = OPCODE_OPTIONS}, "Wrong protocol direction"},
		{{3, .flags = ENVELOPE_CUSTOM_PAYLOAD, .opcode = OPCODE_OPTIONS,
		  .body = SLICE_EMPTY},
		 "CUSTOM_PAYLOAD"},
		{{4, .opcode = OPCODE_EXECUTE,
		  .body = SLICE_LITERAL("\0\0\0\1\x20\x80\0\0\0\0\0\0\0")},
		 "Out of bound timestamp"},
		{{5, .opcode = OPCODE_EXECUTE,
		  .body = SLICE_LITERAL("\0\0\0\0\0\1\0\0\0\x80\0\3k\0s")},
		 "has a NUL"},
	};
	SCOPED(arena_free) struct arena arena = {0};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(message_parse(&cases[i].envelope, &(struct client_message){0},
					   &(struct request){.arena = &arena}),
			     ERROR_PROTOCOL, cases[i].complaint);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_parameter_is_read),
		cmocka_unit_test(a_body_cut_anywhere_is_refused_with_the_place),
		cmocka_unit_test(errors_carry_the_fields_of_their_version),
		cmocka_unit_test(impossible_fields_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
