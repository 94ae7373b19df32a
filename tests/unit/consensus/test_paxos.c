#include "base/prng.h"
#include "consensus/paxos.h"
#include "support/check.h"

enum {
	ACCEPTORS = 5,
	PROPOSERS = 3,
	MESSAGES_MAX = 256,
};

struct request {
	unsigned proposer;
	unsigned attempt;
	unsigned acceptor;
	struct paxos_ballot ballot;
	struct slice value; /* Null in a prepare. */
};

struct contender {
	struct paxos_proposer proposer;
	unsigned attempt;
	bool is_accepting;
};

/* Requests stay in the network once sent, so they come late, twice or never. */
struct world {
	struct prng prng;
	struct paxos_acceptor acceptors[ACCEPTORS];
	struct contender contenders[PROPOSERS];
	struct request network[MESSAGES_MAX];
	size_t sent;
	struct slice chosen;
	unsigned decisions;
};

static void
broadcast(struct world *world, unsigned proposer, struct slice value)
{
	struct contender *contender = &world->contenders[proposer];
	for (unsigned acceptor = 0; acceptor < ACCEPTORS; acceptor++)
		world->network[world->sent++ % MESSAGES_MAX] = (struct request){
			proposer, contender->attempt, acceptor, contender->proposer.ballot, value};
}

static void
begin_attempt(struct world *world, unsigned proposer)
{
	struct contender *contender = &world->contenders[proposer];
	/* One that has just restarted uses its last round again. */
	uint64_t round = contender->proposer.highest_round + !prng_one_in(&world->prng, 4);
	contender->proposer =
		paxos_propose((struct paxos_ballot){MAX(round, 1U), proposer}, ACCEPTORS);
	contender->attempt++;
	contender->is_accepting = false;
	broadcast(world, proposer, SLICE_NULL);
}

static void
deliver(struct world *world, struct request request)
{
	struct paxos_acceptor *acceptor = &world->acceptors[request.acceptor];
	bool is_accept = !slice_is_null(request.value);
	bool granted = is_accept ? paxos_acceptor_accept(acceptor, request.ballot, request.value)
				 : paxos_acceptor_prepare(acceptor, request.ballot);
	struct contender *contender = &world->contenders[request.proposer];
	if (request.attempt != contender->attempt || is_accept != contender->is_accepting ||
	    paxos_count(&contender->proposer, request.acceptor, granted, acceptor) != PAXOS_WON)
		return;
	if (!is_accept) {
		static const char letters[] = "abcdefghijklmnopqrstuvwxyz";
		struct slice own = slice_of(letters + prng_below(&world->prng, 26), 1);
		contender->is_accepting = true;
		broadcast(world, request.proposer, paxos_begin_accept(&contender->proposer, own));
		return;
	}
	if (world->decisions++ == 0)
		world->chosen = request.value;
	assert_slice_equal(world->chosen, request.value);
	begin_attempt(world, request.proposer);
}

TEST(every_decision_is_the_same)
{
	unsigned contested = 0;
	for (uint64_t seed = 0; seed < 1000; seed++) {
		struct world world = {{seed}};
		for (unsigned step = 0; step < 600; step++) {
			size_t age = prng_below(&world.prng, prng_one_in(&world.prng, 4) ? 60 : 10);
			if (age >= world.sent || prng_one_in(&world.prng, 20))
				begin_attempt(&world, (unsigned)prng_below(&world.prng, PROPOSERS));
			else
				deliver(&world,
					world.network[(world.sent - 1 - age) % MESSAGES_MAX]);
		}
		contested += world.decisions > 1;
	}
	assert_in_range(contested, 300, 1000);
}

TEST(a_phase_is_lost_once_no_majority_is_left)
{
	struct paxos_proposer proposer = paxos_propose((struct paxos_ballot){1, 0}, 3);
	struct paxos_acceptor outbid = {.promised = {7, 2}};
	assert_int_equal(paxos_count(&proposer, 0, false, &outbid), PAXOS_UNDECIDED);
	assert_int_equal(paxos_count(&proposer, 0, false, NULL), PAXOS_UNDECIDED);
	assert_int_equal(paxos_count(&proposer, 2, false, NULL), PAXOS_LOST);
	assert_int_equal(proposer.highest_round, 7);
}

TEST(a_ballot_is_promised_once)
{
	struct paxos_acceptor acceptor = {0};
	struct paxos_ballot ballot = {1, 2};
	assert_true(paxos_acceptor_prepare(&acceptor, ballot));
	assert_false(paxos_acceptor_prepare(&acceptor, ballot));
	assert_false(paxos_acceptor_accept(&acceptor, (struct paxos_ballot){1, 1}, SLICE_EMPTY));
	assert_true(paxos_acceptor_accept(&acceptor, ballot, SLICE_EMPTY));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_decision_is_the_same),
		cmocka_unit_test(a_ballot_is_promised_once),
		cmocka_unit_test(a_phase_is_lost_once_no_majority_is_left),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
