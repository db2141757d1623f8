/* The helper's usual role: it reads the files that it is sent. */
#pragma once

/* Answers requests on HELPER_SOCKET, one at a time, until that is closed. */
void parser_serve(void);
