/*
 * Turns a partial file into a finished trace, so that every *.trace in the folder opens. An empty
 * file is removed instead, and one with no readable header is set aside. With `deliver`, the trace
 * is marked as undelivered before it appears.
 */
#pragma once

#include "daemon/output/rotation/folder.h"

/* For the file that was just written. */
bool finish_part(const struct folder *folder, const struct part *part, bool deliver,
                 struct error *error);

/* For all that a crash left: also cuts off a half-written frame. Warns of failures. */
void recover_parts(const struct folder *folder, bool deliver);
