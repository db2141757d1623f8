/* Turns a value, and the place where it is passed, into a step of a recipe. */
#pragma once

#include "objects/tabling/shape.h"

struct passed_value {
    struct shape shape;
    struct value_place place;
    bool is_behind; /* the place holds its address */
};

/* False if the recipe has no room. */
bool recipe_add_step(struct recipe *recipe, const struct passed_value *value);
