// C's <string.h>, for pointers into any memory.
//
// FIRST and SECOND are placeholders. The compiler replaces them by the address spaces of a call's first and second
// pointers, so no routine needs generic pointers.

#define FIRST __attribute__((address_space(64))) unsigned char
#define SECOND __attribute__((address_space(65))) unsigned char

typedef __SIZE_TYPE__ size_t;

SHARED size_t length_of(const FIRST *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

SHARED bool contains(const SECOND *set, unsigned char byte) {
  while (*set && *set != byte) set++;
  return *set;
}

// Copies up to `most` bytes, without the terminator, and gives their end.
SHARED FIRST *copy_text(FIRST *to, const SECOND *from, size_t most) {
  for (; most && *from; most--) *to++ = *from++;
  return to;
}

// The end of the bytes at the start of `text` that are all in `set`, or all outside it.
SHARED const FIRST *skip(const FIRST *text, const SECOND *set, bool inside) {
  while (*text && contains(set, *text) == inside) text++;
  return text;
}

int memcmp(const FIRST *left, const SECOND *right, size_t count) {
  for (size_t at = 0; at < count; at++)
    if (left[at] != right[at]) return left[at] - right[at];
  return 0;
}

const FIRST *memchr(const FIRST *bytes, int wanted, size_t count) {
  for (size_t at = 0; at < count; at++)
    if (bytes[at] == (unsigned char)wanted) return bytes + at;
  return nullptr;
}

const FIRST *memrchr(const FIRST *bytes, int wanted, size_t count) {
  while (count--)
    if (bytes[count] == (unsigned char)wanted) return bytes + count;
  return nullptr;
}

size_t strlen(const FIRST *text) { return length_of(text); }

size_t strnlen(const FIRST *text, size_t most) {
  size_t length = 0;
  while (length < most && text[length]) length++;
  return length;
}

int strcmp(const FIRST *left, const SECOND *right) {
  size_t at = 0;
  while (left[at] && left[at] == right[at]) at++;
  return left[at] - right[at];
}

int strncmp(const FIRST *left, const SECOND *right, size_t most) {
  for (size_t at = 0; at < most; at++)
    if (!left[at] || left[at] != right[at]) return left[at] - right[at];
  return 0;
}

const FIRST *strchr(const FIRST *text, int wanted) {
  for (; *text != (unsigned char)wanted; text++)
    if (!*text) return nullptr;
  return text;
}

const FIRST *strrchr(const FIRST *text, int wanted) {
  const FIRST *last = nullptr;
  do {
    if (*text == (unsigned char)wanted) last = text;
  } while (*text++);
  return last;
}

const FIRST *strstr(const FIRST *text, const SECOND *part) {
  do {
    size_t matched = 0;
    while (part[matched] && part[matched] == text[matched]) matched++;
    if (!part[matched]) return text;
  } while (*text++);
  return nullptr;
}

size_t strspn(const FIRST *text, const SECOND *set) { return skip(text, set, true) - text; }

size_t strcspn(const FIRST *text, const SECOND *set) { return skip(text, set, false) - text; }

const FIRST *strpbrk(const FIRST *text, const SECOND *set) {
  const FIRST *found = skip(text, set, false);
  return *found ? found : nullptr;
}

FIRST *stpcpy(FIRST *to, const SECOND *from) {
  FIRST *end = copy_text(to, from, __SIZE_MAX__);
  *end = 0;
  return end;
}

FIRST *strcpy(FIRST *to, const SECOND *from) {
  *copy_text(to, from, __SIZE_MAX__) = 0;
  return to;
}

FIRST *strncpy(FIRST *to, const SECOND *from, size_t count) {
  for (size_t at = copy_text(to, from, count) - to; at < count; at++) to[at] = 0;
  return to;
}

FIRST *strcat(FIRST *to, const SECOND *from) {
  *copy_text(to + length_of(to), from, __SIZE_MAX__) = 0;
  return to;
}

FIRST *strncat(FIRST *to, const SECOND *from, size_t most) {
  *copy_text(to + length_of(to), from, most) = 0;
  return to;
}
