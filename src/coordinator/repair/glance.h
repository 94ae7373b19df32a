/*
 * glance.h: finding the stretches in which all replicas hold the very same. That takes each of them
 * one pass, where it takes one for every replica to see that the others have what it has.
 */
#pragma once
#include "coordinator/repair/step.h"

/**
 * As step_run(), but it sends nothing, and compares everything with all of @step's peers. If
 * *@differs, it ends between partitions. Yields.
 */
MUST_USE struct error *glance_run(struct repair *repair, struct arena *arena, struct step *step,
				  bool *differs);
