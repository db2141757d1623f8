/* Sudachi's normal form of one character. */
#pragma once

#include "tokenizer/convert/definitions.h"

/* Lower case and then, unless exempt, NFKC. False if that leaves the character as it is. */
bool unicode_normal_form(int32_t code_point, bool exempt_from_nfkc, struct short_text *form);
