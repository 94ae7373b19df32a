/*
 * runtime.h: everything that code running on a core may ask of the machine.
 *
 * A host is one process with one or more cores. Code runs in fibers, which stay on their core and
 * switch only in calls that say "Yields". The running core is thread-local, so no call takes a
 * handle, and the same code runs on the real back end (host.h) and the simulated one (sim/sim.h).
 *
 * Stopping. Nothing cancels a fiber. Whoever spawns one offers a stop function that sets a flag,
 * wakes the fiber (event_set, socket_shutdown, listener_shutdown) and waits for it. So a periodic
 * job waits with event_wait_until(&stopping, ...), not with fiber_sleep().
 *
 * Crashing. A simulated crash drops a host's fibers where they stand. The runtime takes back their
 * stacks, files, sockets and big memory; their heap memory is lost, and only runs without a crash
 * are checked for leaks. Code needs no crash handling beyond having no static state.
 */
#pragma once
#include "base/log.h"
#include "runtime/clock.h"
#include "runtime/core.h"
#include "runtime/disk.h"
#include "runtime/fiber.h"
#include "runtime/mailbox.h"
#include "runtime/memory.h"
#include "runtime/net.h"
#include "runtime/random.h"
#include "runtime/sync.h"
