/* GHC's collector has no caller. Under --mine its time goes to those who filled the heap. */
#pragma once

#include "analyzer/model/fold/draft.h"

/* Before any stack is selected. */
void share_collections(struct draft *draft);
