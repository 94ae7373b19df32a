/* departure.h: what a node does once it is out of the ring. Core 0 only. */
#pragma once
#include "cli/node.h"

/**
 * Watch a node that has started. If it is decommissioned, it sends its clients away, waits until it
 * has handed everything over, and has itself removed. Once removed, by anyone, it stops serving.
 */
struct departure *departure_watch(struct node *node);
/** Before the node closes; NULL is ignored. Frees it. Yields. */
void departure_stop(struct departure *departure);
