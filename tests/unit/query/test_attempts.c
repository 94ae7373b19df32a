#include <stdio.h>

#include "query/access/attempts.h"
#include "support/simulate.h"

#define RIGHT "opensesame"

static const struct password_hash stored = {
	"$2a$04$abcdefghijklmnopqrstuuFuhxWRTXIsURoluSTZ1N4tYaWGn9oOi"};

struct guess {
	struct attempts *attempts;
	const char *client;
	const char *name;
	char password[16];
	enum attempt_outcome outcome;
	uint64_t answered_at;
};

static void
make_guess(void *arg)
{
	struct guess *guess = arg;
	struct attempt attempt = {.password = slice_of_string(guess->password), .hash = stored};
	assert_true(address_parse(slice_of_string(guess->client), (uint16_t)clock_monotonic_ns(),
				  &attempt.client));
	snprintf((char *)attempt.name.bytes, sizeof(attempt.name), "%s", guess->name);
	snprintf((char *)attempt.proof.bytes, sizeof(attempt.proof), "%.8s:%s", guess->name,
		 guess->password);
	guess->outcome = attempts_judge(guess->attempts, &attempt);
	guess->answered_at = clock_monotonic_ns();
}

/* Number 0 is the right password. */
static struct guess
guess_of(struct attempts *attempts, const char *client, const char *name, int number)
{
	struct guess guess = {attempts, client, name, RIGHT};
	if (number != 0)
		snprintf(guess.password, sizeof(guess.password), "%d", number);
	return guess;
}

static enum attempt_outcome
try(struct attempts *attempts, const char *client, const char *name, int number)
{
	struct guess guess = guess_of(attempts, client, name, number);
	make_guess(&guess);
	return guess.outcome;
}

static void
use_up_guesses(struct attempts *attempts, const char *client, const char *name)
{
	for (int i = 1; i <= FAILURES_AT_ONCE; i++)
		assert_int_equal(try(attempts, client, name, i), ATTEMPT_WRONG);
}

FIBER_TEST(failures_hold_back_one_name_at_one_address)
{
	SCOPED(attempts_free) struct attempts attempts;
	attempts_init(&attempts);
	assert_int_equal(try(&attempts, "10.0.0.1", "ann", 0), ATTEMPT_RIGHT);
	use_up_guesses(&attempts, "10.0.0.1", "ann");
	assert_int_equal(try(&attempts, "10.0.0.1", "ann", 99), ATTEMPT_REFUSED);
	assert_int_equal(try(&attempts, "10.0.0.1", "ann", 0), ATTEMPT_REFUSED);
	assert_int_equal(try(&attempts, "10.0.0.1", "bob", 0), ATTEMPT_RIGHT);
	assert_int_equal(try(&attempts, "10.0.0.2", "ann", 0), ATTEMPT_RIGHT);

	fiber_sleep(FAILURE_FORGIVEN_NS);
	assert_int_equal(try(&attempts, "10.0.0.1", "ann", 0), ATTEMPT_RIGHT);
	assert_int_equal(try(&attempts, "10.0.0.1", "ann", 98), ATTEMPT_WRONG);
	assert_int_equal(try(&attempts, "10.0.0.1", "ann", 97), ATTEMPT_REFUSED);
}

FIBER_TEST(an_ipv6_network_is_one_address)
{
	SCOPED(attempts_free) struct attempts attempts;
	attempts_init(&attempts);
	use_up_guesses(&attempts, "2001:db8::1", "ann");
	assert_int_equal(try(&attempts, "2001:db8::2", "ann", 0), ATTEMPT_REFUSED);
	assert_int_equal(try(&attempts, "2001:db8:0:1::1", "ann", 0), ATTEMPT_RIGHT);
	use_up_guesses(&attempts, "::ffff:10.0.0.1", "ann");
	assert_int_equal(try(&attempts, "::ffff:10.0.0.2", "ann", 0), ATTEMPT_RIGHT);
}

FIBER_TEST(a_client_with_an_old_password_does_not_lock_its_neighbours_out)
{
	SCOPED(attempts_free) struct attempts attempts;
	attempts_init(&attempts);
	assert_int_equal(try(&attempts, "10.0.0.1", "ann", 1), ATTEMPT_WRONG);
	for (int i = 0; i < 10 * FAILURES_AT_ONCE; i++) {
		assert_int_equal(try(&attempts, "10.0.0.1", "ann", 1), ATTEMPT_WRONG_AGAIN);
		assert_int_equal(try(&attempts, "10.0.0.1", "ann", 0), ATTEMPT_RIGHT);
	}
}

static void
guess_together(struct guess *guesses, size_t count)
{
	struct wait_group group = {0};
	for (size_t i = 0; i < count; i++)
		wait_group_spawn(&group, FIBER_FOREGROUND, make_guess, &guesses[i]);
	wait_group_wait(&group);
}

FIBER_TEST(guesses_sent_together_are_limited_like_any_others)
{
	SCOPED(attempts_free) struct attempts attempts;
	attempts_init(&attempts);
	assert_int_equal(try(&attempts, "10.0.0.2", "ann", 0), ATTEMPT_RIGHT);
	struct guess guesses[ATTEMPTS_OF_SOURCE_MAX + 50];
	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++)
		guesses[i] = guess_of(&attempts, "10.0.0.1", "ann", i % 50 == 49 ? 0 : (int)i + 1);
	guess_together(guesses, ARRAY_SIZE(guesses));
	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++)
		assert_int_equal(guesses[i].outcome,
				 i < FAILURES_AT_ONCE ? ATTEMPT_WRONG : ATTEMPT_REFUSED);
}

FIBER_TEST(many_right_logins_at_once_all_succeed)
{
	SCOPED(attempts_free) struct attempts attempts;
	attempts_init(&attempts);
	struct guess guesses[ATTEMPTS_OF_SOURCE_MAX];
	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++)
		guesses[i] = guess_of(&attempts, "10.0.0.1", "ann", 0);
	guess_together(guesses, ARRAY_SIZE(guesses));
	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++)
		assert_int_equal(guesses[i].outcome, ATTEMPT_RIGHT);
}

FIBER_TEST(a_flood_of_names_from_one_address_does_not_delay_another)
{
	SCOPED(attempts_free) struct attempts attempts;
	attempts_init(&attempts);
	char names[30][8];
	struct guess guesses[ARRAY_SIZE(names) + 1];
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		snprintf(names[i], sizeof(names[i]), "n%zu", i);
		guesses[i] = guess_of(&attempts, "10.0.0.1", names[i], 1);
	}
	struct guess *last = &guesses[ARRAY_SIZE(names)];
	*last = guess_of(&attempts, "10.0.0.2", "ann", 0);
	guess_together(guesses, ARRAY_SIZE(guesses));
	assert_int_equal(last->outcome, ATTEMPT_RIGHT);
	assert_true(last->answered_at < guesses[2].answered_at);
}

FIBER_TEST(a_password_does_not_match_by_its_beginning)
{
	assert_true(password_matches(SLICE_LITERAL(RIGHT), &stored));
	assert_false(password_matches(SLICE_LITERAL(RIGHT "\0 and more"), &stored));
	assert_false(password_matches(SLICE_LITERAL("open"), &stored));
	assert_false(password_matches(SLICE_EMPTY, &(struct password_hash){0}));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(failures_hold_back_one_name_at_one_address),
		cmocka_unit_test(an_ipv6_network_is_one_address),
		cmocka_unit_test(a_client_with_an_old_password_does_not_lock_its_neighbours_out),
		cmocka_unit_test(guesses_sent_together_are_limited_like_any_others),
		cmocka_unit_test(many_right_logins_at_once_all_succeed),
		cmocka_unit_test(a_flood_of_names_from_one_address_does_not_delay_another),
		cmocka_unit_test(a_password_does_not_match_by_its_beginning),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
