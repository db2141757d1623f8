/* What the daemon must know of a process's hooks, to unwind through them and to count once. */
#pragma once

#include "daemon/instruments/calls/process_view.h"

/* For a pc in the hooks' body or in the bell. False if it is in neither. */
bool hooks_leave(const struct patch_view *patch, const struct capture *capture,
                 struct registers *registers);

/* Notes what a patch's troubles cost. */
void hooks_notice(struct process_view *view, const struct counted_plan *plan,
                  struct cursor troubles, struct recorder *recorder);

/* As `stub_resolver.judge`. */
enum allocation_use hooks_judge(const struct process_view *view, const frames *callers,
                                bool is_mapping);
