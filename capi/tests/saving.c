// A session, with an aggregate of the host's, is saved and goes on in another.
#include <assert.h>
#include <stdio.h>

#include "../../examples/udx/functions.c"
#include "weir.h"

static void show(void *data, const weir_row *row) {
    const weir_value *values = row->values;
    sprintf((char *)data + strlen(data), "%.*s %g;", (int)values[0].length, values[0].text, values[1].real);
}

static weir_query *compile(const char *select) {
    static const int32_t numbers[] = {WEIR_DOUBLE, WEIR_DOUBLE};
    const weir_callbacks callbacks = {
        NULL, vwap_init, vwap_update, vwap_merge, vwap_finish, vwap_free, vwap_save, vwap_load};
    const weir_function vwap = {WEIR_AGGREGATE, numbers, 2, numbers, 1, NULL, &callbacks, NULL};
    char sql[256];
    sprintf(sql, "CREATE STREAM s (t VARCHAR, p DOUBLE, n DOUBLE) WITH (format = 'csv'); %s", select);
    weir_options *options = weir_options_new();
    weir_query *query;
    assert(!weir_options_function(options, "vwap", &vwap));
    assert(!weir_compile(sql, options, &query));
    weir_options_free(options);
    return query;
}

static void expect_refusal(const weir_query *query, const void *bytes, size_t length) {
    weir_session *session;
    weir_error *error = weir_restore(query, bytes, length, NULL, NULL, NULL, &session);
    assert(error && !session);
    weir_error_free(error);
}

int main(void) {
    // The first part ends within a record.
    const char *select = "SELECT t, vwap(p, n) FROM s GROUP BY t", *first = "t,p,n\na,10,1\nb,5,2\na,2", *rest = "0,3\n";
    weir_query *query = compile(select);
    weir_session *session;
    weir_saved *saved;
    assert(!weir_start(query, NULL, NULL, NULL, &session));
    assert(!weir_push_bytes(session, "s", first, strlen(first)));
    assert(!weir_save(session, &saved));
    weir_session_free(session);
    weir_query_free(query);

    const void *bytes = weir_saved_bytes(saved);
    size_t length = weir_saved_length(saved);
    query = compile("SELECT t, SUM(p) FROM s GROUP BY t");
    expect_refusal(query, bytes, length);
    weir_query_free(query);

    char seen[64] = "";
    query = compile(select);
    expect_refusal(query, bytes, length - 1);
    expect_refusal(query, NULL, 0);
    assert(!weir_restore(query, bytes, length, show, NULL, seen, &session));
    weir_saved_free(saved);
    assert(!weir_push_bytes(session, "s", rest, strlen(rest)));
    assert(!weir_finish(session, NULL));
    assert(strcmp(seen, "a 17.5;b 5;") == 0);
    weir_session_free(session);
    weir_query_free(query);
}
