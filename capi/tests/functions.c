// Registers the functions of the example library as a host's own.
#include <assert.h>
#include <stdio.h>

#include "../../examples/udx/functions.c"
#include "weir.h"

static void show(void *data, const weir_row *row) {
    const weir_value *values = row->values;
    sprintf((char *)data + strlen(data), "%.*s %g;", (int)values[0].length, values[0].text, values[1].real);
}

int main(void) {
    const int32_t text[] = {WEIR_TEXT, WEIR_INTEGER}, numbers[] = {WEIR_DOUBLE, WEIR_DOUBLE};
    const weir_callbacks scalar = {.call = first_word};
    const weir_callbacks aggregate = {
        .init = vwap_init, .update = vwap_update, .merge = vwap_merge, .finish = vwap_finish, .free = vwap_free};
    const weir_callbacks transform = {.update = runs_update, .finish = runs_finish, .free = runs_free};
    const weir_function functions[] = {
        {WEIR_SCALAR, text, 1, text, 1, NULL, &scalar, NULL},
        {WEIR_AGGREGATE, numbers, 2, numbers, 1, NULL, &aggregate, NULL},
        {WEIR_TRANSFORM, text, 1, text, 2, "word, n", &transform, NULL},
        {WEIR_AGGREGATE, numbers, 2, numbers, 1, NULL, &transform, NULL},
    };
    weir_options *options = weir_options_new();
    assert(!weir_options_function(options, "first_word", &functions[0]));
    assert(!weir_options_function(options, "vwap", &functions[1]));
    assert(!weir_options_function(options, "runs", &functions[2]));
    weir_error *error = weir_options_function(options, "unmergeable", &functions[3]);
    assert(weir_error_code(error) == WEIR_ERROR_USAGE);
    weir_error_free(error);

    const char *sql = "CREATE STREAM s (t VARCHAR) WITH (format = 'csv');"
                      "SELECT word, vwap(n, n) FROM TABLE(runs(CURSOR(SELECT first_word(t) FROM s))) GROUP BY word";
    const char *input = "t\na x\na y\na\nb\na z\n";
    char seen[64] = "";
    weir_query *query;
    weir_session *session;
    assert(!weir_compile(sql, options, &query));
    assert(!weir_start(query, show, NULL, seen, &session));
    assert(!weir_push_bytes(session, "s", input, strlen(input)));
    weir_saved *saved;
    error = weir_save(session, &saved);
    assert(!saved && strstr(weir_error_message(error), "`runs`"));
    weir_error_free(error);
    assert(!weir_finish(session, NULL));
    assert(strcmp(seen, "a 2.5;b 1;") == 0);
    weir_session_free(session);
    weir_query_free(query);
    weir_options_free(options);
}
