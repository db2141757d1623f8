/* The style and script of each document, from browser/. They hold neither "]]>" nor "</s". */
#pragma once

#include <stdio.h>

enum document {
    DOCUMENT_PICTURE, /* the SVG file */
    DOCUMENT_PAGE,    /* the HTML report */
};

void write_style(FILE *out, enum document document);
void write_script(FILE *out, enum document document);
