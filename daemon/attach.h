/* The start of a session: follows the target's processes, and shows them to the instruments. */
#pragma once

#include "daemon/session.h"

bool session_attach(struct session *session, struct error *error);
