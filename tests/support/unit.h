/* cmocka, with what it needs first. Include it last. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* In a test, `fail` is cmocka's. */
#include "lib/base/error.h"
#undef fail
#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
