/* User-defined functions in C. A library of them needs only this header, and links to nothing.
 *
 * A scalar whose arguments and result are all BIGINT, DOUBLE or BOOLEAN does not need even that: it
 * is a plain function of int64_t, double and bool. Every other function is a weir_callback.
 *
 * Any thread may make a call, and several may at once, but never two with the same state. */
#ifndef WEIR_UDX_H
#define WEIR_UDX_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum weir_datum_kind {
  WEIR_DATUM_NULL,
  WEIR_DATUM_BOOLEAN,   /* integer is 0 or 1 */
  WEIR_DATUM_INTEGER,   /* integer */
  WEIR_DATUM_DOUBLE,    /* real */
  WEIR_DATUM_DECIMAL,   /* integer / 10^extra */
  WEIR_DATUM_TIMESTAMP, /* integer nanoseconds from 1970 */
  WEIR_DATUM_DATE,      /* integer days from 1970 */
  WEIR_DATUM_INTERVAL,  /* (int32_t)extra months and integer nanoseconds */
  WEIR_DATUM_NUMERAL,   /* the digits, as text, of an exact number too long for 64 bits */
  WEIR_DATUM_TEXT,      /* extra bytes of UTF-8 at text, with no NUL after them */
  WEIR_DATUM_JSON       /* the same */
};

/* One SQL value. All zeros is NULL. */
typedef struct weir_datum {
  uint32_t kind;
  uint32_t extra;
  union {
    int64_t integer;
    double real;
    const char *text;
  };
} weir_datum;

/* It, its arguments and their text belong to weir, and last until the callback returns. */
typedef struct weir_call {
  const weir_datum *args;
  size_t count;
  /* That of an aggregate or a transform: `init` sets it, any callback may replace it, and `free`
   * frees it. */
  void *state;
  /* For `merge`: the state that is to be added to `state`, and left as it is. */
  const void *other;
  /* What the host registered the function with, or NULL in a library. */
  void *data;
  /* Gives the result, or one row of a transform, and copies it. Without this the result is NULL. */
  void (*give)(struct weir_call *call, const weir_datum *values, size_t count);
} weir_call;

/* Returns NULL, or a message that ends the run. The message must outlive the call, and stays the
 * function's own. */
typedef const char *weir_callback(weir_call *call);

/* For weir_options_function. A scalar has only `call`, and an aggregate or a transform the others.
 *
 * `save` and `load` are needed only for checkpoints. `save` gives any values, in any number of calls
 * of `give`, and leaves `state` as it is. `load` gets them all as `args`, after `init`. They come from
 * a file, so it must check their count and their kinds. */
struct weir_callbacks {
  weir_callback *call, *init, *update, *merge, *finish, *free, *save, *load;
};

static inline weir_datum weir_datum_integer(int64_t integer) {
  weir_datum datum = {WEIR_DATUM_INTEGER, 0, {integer}};
  return datum;
}

static inline weir_datum weir_datum_double(double real) {
  weir_datum datum = {WEIR_DATUM_DOUBLE, 0, {0}};
  datum.real = real;
  return datum;
}

static inline weir_datum weir_datum_text(const char *text, size_t length) {
  weir_datum datum = {WEIR_DATUM_TEXT, (uint32_t)length, {0}};
  datum.text = text;
  return datum;
}

/* Gives one value, and returns what a callback does on success. */
static inline const char *weir_return(weir_call *call, weir_datum value) {
  call->give(call, &value, 1);
  return NULL;
}

#ifdef __cplusplus
}
#endif

#endif
