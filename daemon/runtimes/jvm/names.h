/* From the names in a class file to those that people use. Each result is to be freed. */
#pragma once

/* "com/shop/Cart$Item" is "com.shop.Cart$Item". A hidden class loses the address in its name. */
char *java_class_name(const char *internal);

/* The class "com/shop/Cart$Item" from "Cart.java" is in "com/shop/Cart.java". */
char *java_source_path(const char *internal_class, const char *source_file);

/* "(I[Ljava/lang/String;)V" has "int, String[]". NULL if it is no method's descriptor. */
char *java_parameters(const char *descriptor);

/* Class files encode each half of a surrogate pair by itself. Makes that UTF-8, in place. */
void java_text_to_utf8(char *text);
