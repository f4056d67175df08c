/* cc -shared -fPIC -O2 -I../../include -o libfunctions.so functions.c */
#include <stdlib.h>
#include <string.h>

#include "weir_udx.h"

/* A scalar over numbers is a plain function. It is not called if an argument is NULL. */
double mid(double bid, double ask) { return (bid + ask) / 2; }

/* Any other scalar takes a weir_call. This one gives the first word of a text. */
const char *first_word(weir_call *call) {
  weir_datum text = call->args[0];
  if (text.kind == WEIR_DATUM_NULL) return NULL;
  const char *space = memchr(text.text, ' ', text.extra);
  return weir_return(call, space ? weir_datum_text(text.text, space - text.text) : text);
}

/* An aggregate: the mean price, weighted by size. */
typedef struct {
  double value, size;
} totals;

const char *vwap_init(weir_call *call) {
  call->state = calloc(1, sizeof(totals));
  return call->state ? NULL : "out of memory";
}

const char *vwap_update(weir_call *call) {
  totals *sum = call->state;
  weir_datum price = call->args[0], size = call->args[1];
  if (size.kind == WEIR_DATUM_NULL) return NULL;
  if (size.real < 0) return "a size is negative";
  sum->value += price.real * size.real;
  sum->size += size.real;
  return NULL;
}

const char *vwap_merge(weir_call *call) {
  totals *sum = call->state;
  const totals *other = call->other;
  sum->value += other->value;
  sum->size += other->size;
  return NULL;
}

const char *vwap_finish(weir_call *call) {
  const totals *sum = call->state;
  return sum->size > 0 ? weir_return(call, weir_datum_double(sum->value / sum->size)) : NULL;
}

const char *vwap_free(weir_call *call) {
  free(call->state);
  return NULL;
}

/* These two are needed only for checkpoints. */
const char *vwap_save(weir_call *call) {
  const totals *sum = call->state;
  weir_datum values[] = {weir_datum_double(sum->value), weir_datum_double(sum->size)};
  call->give(call, values, 2);
  return NULL;
}

const char *vwap_load(weir_call *call) {
  const weir_datum *values = call->args;
  if (call->count != 2 || values[0].kind != WEIR_DATUM_DOUBLE || values[1].kind != WEIR_DATUM_DOUBLE)
    return "the saved state is not two numbers";
  *(totals *)call->state = (totals){values[0].real, values[1].real};
  return NULL;
}

/* A transform: each run of equal texts becomes one row, with its length. */
typedef struct {
  int64_t length;
  size_t size;
  char text[];
} run;

const char *runs_finish(weir_call *call) {
  const run *last = call->state;
  if (last) {
    weir_datum row[] = {weir_datum_text(last->text, last->size), weir_datum_integer(last->length)};
    call->give(call, row, 2);
  }
  return NULL;
}

const char *runs_update(weir_call *call) {
  run *last = call->state;
  weir_datum text = call->args[0];
  if (call->count != 1 || text.kind != WEIR_DATUM_TEXT) return "the cursor must give one text";
  if (!last || last->size != text.extra || memcmp(last->text, text.text, text.extra) != 0) {
    runs_finish(call);
    if (!(last = realloc(last, sizeof(run) + text.extra))) return "out of memory";
    call->state = last;
    last->length = 0;
    last->size = text.extra;
    memcpy(last->text, text.text, text.extra);
  }
  last->length++;
  return NULL;
}

const char *runs_free(weir_call *call) {
  free(call->state);
  return NULL;
}
