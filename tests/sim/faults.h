/* faults.h: what goes wrong, and when. Called from outside fibers. */
#pragma once
#include "sim/run.h"

struct faults;

/** Before the first node starts. Each seed gets its own subset of the faults, and its own pace. */
struct faults *faults_new(struct run *run);
/** Begin and end the faults that are due, and return when to call again. */
uint64_t faults_advance(struct faults *faults);
/** Mend the disks and the network. Clocks stay as they are. */
void faults_end(struct faults *faults);
/** Cut the power of every machine in the same instant. */
void faults_black_out(struct run *run);
