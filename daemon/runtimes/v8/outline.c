#include "daemon/runtimes/v8/outline.h"

#include "daemon/runtimes/v8/heap.h"

enum {
    MAX_DEPTH = 4096,
    MAX_CLASSES = 1 << 16,
    MAX_CLASS_NAME_LENGTH = 256,
    NO_CLASS = -1,

    NO_BREAK_SPACE = 0xa0,
    LINE_SEPARATOR = 0x2028,
    PARAGRAPH_SEPARATOR = 0x2029,
    BYTE_ORDER_MARK = 0xfeff,

    WORD = 'w',  /* as the kind of a token; others are their first character */
    VALUE = 'v', /* a string, a template or a regular expression */
};

struct token {
    uint16_t kind;
    uint32_t start, end;
};

struct bracket {
    uint16_t closer; /* '`' for a template's ${ */
    bool is_condition;
    int32_t class;    /* whose body it opens */
    int32_t upcoming; /* the class whose body the next brace in it opens */
};

/* Knows just enough of JavaScript to match brackets. */
struct scanner {
    const uint16_t *text;
    uint32_t length, next;
    struct token last[3]; /* the latest first */
    bool expects_value;   /* so a slash starts a regular expression */
    VECTOR(struct bracket) open;
    uint32_t member_start;
    bool is_lost;
    struct v8_outline *outline;
};

static bool ends_line(uint16_t unit)
{
    return unit == '\n' || unit == '\r' || unit == LINE_SEPARATOR || unit == PARAGRAPH_SEPARATOR;
}

static bool is_space(uint16_t unit)
{
    return unit <= ' ' || unit == NO_BREAK_SPACE || unit == BYTE_ORDER_MARK || ends_line(unit);
}

static bool is_in_word(uint16_t unit)
{
    return (uint16_t)((unit | 0x20) - 'a') < 26 || (uint16_t)(unit - '0') < 10 || unit == '_' ||
           unit == '$' || unit == '#' || (unit >= 0x80 && !is_space(unit));
}

static uint16_t peek(const struct scanner *self, uint32_t ahead)
{
    return self->next + ahead < self->length ? self->text[self->next + ahead] : 0;
}

static bool spells(const struct scanner *self, struct token token, const char *word)
{
    uint32_t at = token.start;

    while (*word && at < token.end && self->text[at] == *word)
        at++, word++;
    return token.kind == WORD && !*word && at == token.end;
}

/* After a dot it would be a property. */
static bool last_is_keyword(const struct scanner *self, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count && self->last[0].kind == WORD && self->last[1].kind != '.'; i++) {
        if (spells(self, self->last[0], words[i]))
            return true;
    }
    return false;
}

static bool may_start_expression(const struct scanner *self)
{
    static const char *const words[] = {"return", "typeof", "case",  "in",      "of",
                                        "void",   "delete", "throw", "else",    "do",
                                        "yield",  "await",  "new",   "default", "instanceof"};

    return self->expects_value || last_is_keyword(self, words, COUNT_OF(words));
}

static struct bracket *innermost(const struct scanner *self)
{
    return &self->open.items[self->open.count - 1];
}

/* Call it just before the innermost bracket changes, at the character that does that. */
static void end_member_text(struct scanner *self)
{
    if (innermost(self)->class != NO_CLASS)
        vector_push(&self->outline->members,
                    (struct range){self->member_start, self->next, innermost(self)->class});
    self->member_start = self->next;
}

static void open_bracket(struct scanner *self, uint16_t closer)
{
    static const char *const conditions[] = {"if", "while", "for", "with"};
    struct bracket bracket = {closer, .class = NO_CLASS, .upcoming = NO_CLASS};

    bracket.is_condition = closer == ')' && last_is_keyword(self, conditions, COUNT_OF(conditions));
    if (closer == '}') {
        bracket.class = innermost(self)->upcoming;
        innermost(self)->upcoming = NO_CLASS;
    }
    end_member_text(self);
    self->is_lost |= self->open.count == MAX_DEPTH;
    vector_push(&self->open, bracket);
}

/* From within a template, to its end or its next ${. */
static uint16_t skip_template(struct scanner *self)
{
    while (self->next < self->length) {
        uint16_t unit = self->text[self->next++];

        if (unit == '`')
            return VALUE;
        if (unit == '$' && peek(self, 0) == '{') {
            self->next++;
            open_bracket(self, '`');
            return '{';
        }
        self->next += unit == '\\';
    }
    self->is_lost = true;
    return VALUE;
}

static uint16_t close_bracket(struct scanner *self, uint16_t closer)
{
    struct bracket closed = *innermost(self);
    bool is_template = closed.closer == '`' && closer == '}';

    if (closed.closer != closer && !is_template) {
        self->is_lost = true;
        return closer;
    }
    end_member_text(self);
    self->open.count--;
    if (is_template)
        return skip_template(self);
    return closed.is_condition ? ';' : closer;
}

/* A string, or a regular expression. Both end on their line. */
static uint16_t skip_quoted(struct scanner *self, uint16_t quote)
{
    for (bool in_set = false; self->next < self->length && peek(self, 0) != '\n';) {
        uint16_t unit = self->text[self->next++];

        if (unit == quote && !in_set)
            return VALUE;
        if (unit == '\\')
            self->next += 1 + (peek(self, 0) == '\r' && peek(self, 1) == '\n');
        else if (quote == '/' && (unit == '[' || unit == ']'))
            in_set = unit == '[';
    }
    self->is_lost = true;
    return VALUE;
}

static void skip_blanks(struct scanner *self)
{
    while (self->next < self->length) {
        uint16_t unit = self->text[self->next];

        if (is_space(unit)) {
            self->next++;
        } else if ((unit == '/' && peek(self, 1) == '/') || (unit == '#' && peek(self, 1) == '!')) {
            while (self->next < self->length && !ends_line(self->text[self->next]))
                self->next++;
        } else if (unit == '/' && peek(self, 1) == '*') {
            self->next += 2;
            while (self->next < self->length && (peek(self, 0) != '*' || peek(self, 1) != '/'))
                self->next++;
            self->next += 2;
        } else {
            return;
        }
    }
}

/* Sees "class Name", and "Name = class" before its "extends" or brace. `token` follows "class". */
static void notice_class(struct scanner *self, struct token token)
{
    struct v8_outline *outline = self->outline;
    bool has_name = token.kind == WORD && !spells(self, token, "extends");
    struct token name = has_name ? token : self->last[2];

    if (self->last[1].kind == '.' || name.kind != WORD ||
        (!has_name && (self->last[1].kind != '=' || (token.kind != WORD && token.kind != '{'))) ||
        name.end - name.start > MAX_CLASS_NAME_LENGTH || outline->class_names.count == MAX_CLASSES)
        return;
    innermost(self)->upcoming = (int32_t)outline->class_names.count;
    vector_push(&outline->class_names,
                v8_text_encode(self->text + name.start, name.end - name.start));
}

/* The token's kind, once it has been skipped. */
static uint16_t take_token(struct scanner *self, struct token token)
{
    switch (token.kind) {
    case '(':
    case '[':
    case '{':
        open_bracket(self, token.kind == '(' ? ')' : token.kind + 2);
        return token.kind;
    case ')':
    case ']':
    case '}':
        return close_bracket(self, token.kind);
    case '`':
        return skip_template(self);
    case '"':
    case '\'':
        return skip_quoted(self, token.kind);
    case '/':
        return may_start_expression(self) ? skip_quoted(self, '/') : '/';
    case '+':
    case '-':
        return self->last[0].kind == token.kind && self->last[0].end == token.start ? VALUE
                                                                                    : token.kind;
    default:
        return token.kind;
    }
}

static void find_classes(struct v8_outline *outline, const uint16_t *text, uint32_t length)
{
    struct scanner self = {text, length, .expects_value = true, .outline = outline};

    vector_push(&self.open, (struct bracket){.class = NO_CLASS, .upcoming = NO_CLASS});
    for (skip_blanks(&self); self.next < length && !self.is_lost; skip_blanks(&self)) {
        struct token token = {text[self.next], self.next, 0};

        for (self.next++; is_in_word(token.kind) && is_in_word(peek(&self, 0));)
            self.next++;
        token.end = self.next;
        if (is_in_word(token.kind))
            token.kind = WORD;
        if (spells(&self, self.last[0], "class"))
            notice_class(&self, token);
        token.kind = take_token(&self, token);
        self.expects_value =
            token.kind != WORD && token.kind != VALUE && token.kind != ')' && token.kind != ']';
        memmove(self.last + 1, self.last, sizeof(self.last) - sizeof(*self.last));
        self.last[0] = token;
    }
    if (self.is_lost || self.open.count != 1)
        vector_deinit(&outline->members);
    vector_deinit(&self.open);
}

void v8_outline_init(struct v8_outline *outline, const uint16_t *text, size_t length)
{
    *outline = (struct v8_outline){0};
    vector_push(&outline->line_starts, 0);
    for (size_t i = 0; i < length; i++) {
        if (ends_line(text[i]) && (text[i] != '\r' || i + 1 == length || text[i + 1] != '\n'))
            vector_push(&outline->line_starts, i + 1);
    }
    find_classes(outline, text, length);
}

void v8_outline_deinit(struct v8_outline *outline)
{
    vector_each (name, &outline->class_names)
        free(*name);
    vector_deinit(&outline->class_names);
    vector_deinit(&outline->members);
    vector_deinit(&outline->line_starts);
}

uint32_t v8_outline_line(const struct v8_outline *outline, uint32_t position)
{
    size_t low = 0, high = outline->line_starts.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (outline->line_starts.items[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const char *v8_outline_class(const struct v8_outline *outline, uint32_t position)
{
    const struct range *member = range_list_find(&outline->members, position);

    return member ? outline->class_names.items[member->owner] : NULL;
}
