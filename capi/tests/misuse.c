// Wrong calls get errors, and values of every kind come back as they went in.

#include <assert.h>
#include <string.h>

#include "weir.h"

static weir_session *session;
static weir_value sent;
static int received;

static void refused(weir_error *error, int32_t code, const char *part) {
    assert(weir_error_code(error) == code && strstr(weir_error_message(error), part));
    weir_error_free(error);
}

static void on_row(void *context, const weir_row *row) {
    const weir_value *got = row->values;
    assert(context == &received && row->count == 1 && row->change == WEIR_ADD);
    assert(got->kind == sent.kind && got->extra == sent.extra && got->integer == sent.integer);
    assert(got->real == sent.real && got->length == sent.length);
    assert(!sent.length || !memcmp(got->text, sent.text, sent.length));
    refused(weir_finish(session, NULL), WEIR_ERROR_USAGE, "another call");
    received++;
}

static void echo(const char *sql, weir_value value) {
    weir_query *query;
    weir_session_free(session);
    assert(!weir_compile(sql, NULL, &query) && !weir_start(query, on_row, NULL, &received, &session));
    weir_query_free(query);
    sent = value;
    received = 0;
    assert(!weir_push_rows(session, "s", &sent, 1) && received == 1);
}

#define ECHO(type, ...) echo("CREATE STREAM s (v " type "); SELECT v FROM s", (weir_value){__VA_ARGS__})

int main(void) {
    weir_query *query;
    refused(weir_compile("SELEC", NULL, &query), WEIR_ERROR_QUERY, "");
    assert(!query && !weir_query_column(query, 0, 0));
    refused(weir_compile(NULL, NULL, &query), WEIR_ERROR_USAGE, "NULL");
    refused(weir_compile("SELECT 1", NULL, NULL), WEIR_ERROR_USAGE, "NULL");
    refused(weir_compile("SELECT '\xff'", NULL, &query), WEIR_ERROR_USAGE, "UTF-8");
    refused(weir_compile("SELECT * FROM 'a.csv'", NULL, &query), WEIR_ERROR_QUERY, "may not name files");
    refused(weir_hurry(NULL), WEIR_ERROR_USAGE, "NULL");
    weir_options *options = weir_options_new();
    refused(weir_options_set(options, "strict", "very"), WEIR_ERROR_USAGE, "cannot be");
    weir_options_free(options);

    ECHO("BIGINT", .kind = WEIR_NULL);
    ECHO("BOOLEAN", .kind = WEIR_BOOLEAN, .integer = 1);
    ECHO("DOUBLE", .kind = WEIR_DOUBLE, .real = 0.5);
    ECHO("DECIMAL(9, 2)", .kind = WEIR_DECIMAL, .integer = 150, .extra = 2);
    ECHO("DECIMAL(30, 0)", .kind = WEIR_NUMERAL, .text = "123456789012345678901", .length = 21);
    ECHO("TIMESTAMP", .kind = WEIR_TIMESTAMP, .integer = 7);
    ECHO("DATE", .kind = WEIR_DATE, .integer = -7);
    ECHO("INTERVAL", .kind = WEIR_INTERVAL, .integer = 7, .extra = 1);
    ECHO("JSON", .kind = WEIR_JSON, .text = "[1]", .length = 3);
    ECHO("VARCHAR", .kind = WEIR_TEXT, .text = "a\0b", .length = 3);

    refused(weir_push_rows(session, "s", &(weir_value){.kind = 99}, 1), WEIR_ERROR_USAGE, "kind 99");
    refused(weir_push_rows(session, "s", NULL, 1), WEIR_ERROR_USAGE, "NULL");
    refused(weir_push_columns(session, "s", &(weir_array){.kind = WEIR_TEXT}, 1, 1), WEIR_ERROR_USAGE, "NULL");
    assert(!weir_finish(session, NULL));
    refused(weir_advance(session, NULL, 0), WEIR_ERROR_USAGE, "finished");
    weir_session_free(session);
    return 0;
}
