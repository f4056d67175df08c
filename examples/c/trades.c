// Totals trades by sector and minute, pushing them as rows, as bytes and as columns.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "weir.h"

static const int64_t SECOND = 1000000000;

static const char *SQL =
    "CREATE STREAM trades (ts TIMESTAMP, symbol VARCHAR, size BIGINT) WITH (format = 'csv');"
    "CREATE TABLE sectors (symbol VARCHAR, sector VARCHAR) WITH (format = 'csv');"
    "SELECT sector, SUM(size) AS shares FROM trades JOIN sectors USING (symbol)"
    " WHERE size >= $least GROUP BY FLOOR(ROWTIME TO MINUTE), sector";

static void check(weir_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", weir_error_message(error));
        weir_error_free(error);
        exit(1);
    }
}

static void on_row(void *out, const weir_row *row) {
    const weir_value *sector = &row->values[0], *shares = &row->values[1];
    fprintf(out, "%.*s %" PRId64 "\n", (int)sector->length, sector->text, shares->integer);
}

static void on_reject(void *out, const weir_reject *reject) {
    fprintf(out, "rejected %s:%" PRIu64 ": %s\n", reject->source, reject->line, reject->text);
}

static void push_text(weir_session *session, const char *source, const char *text) {
    check(weir_push_bytes(session, source, text, strlen(text)));
}

int main(void) {
    weir_options *options = weir_options_new();
    weir_query *query;
    check(weir_options_set(options, "$least", "10"));
    check(weir_compile(SQL, options, &query));
    weir_options_free(options);
    printf("%s %s\n", weir_query_column(query, 0, 0), weir_query_column(query, 0, 1));

    weir_session *session;
    check(weir_start(query, on_row, on_reject, stdout, &session));
    push_text(session, "sectors", "ACME,tools\nBOLT,tools\nCORN,food\n");
    check(weir_end(session, "sectors"));

    weir_value row[] = {
        {.kind = WEIR_TIMESTAMP, .integer = 5 * SECOND},
        {.kind = WEIR_TEXT, .text = "ACME", .length = 4},
        {.kind = WEIR_INTEGER, .integer = 100},
    };
    check(weir_push_rows(session, "trades", row, 3));
    push_text(session, "trades", "1970-01-01T00:00:30Z,BOLT,20\nsoon,BOLT,50\n");
    check(weir_advance(session, NULL, 60 * SECOND));

    int64_t times[] = {61 * SECOND, 62 * SECOND, 63 * SECOND}, sizes[] = {30, 5, 40};
    uint32_t offsets[] = {0, 4, 8, 12};
    weir_array columns[] = {
        {.kind = WEIR_TIMESTAMP, .values = times},
        {.kind = WEIR_TEXT, .values = "CORNACMECORN", .offsets = offsets},
        {.kind = WEIR_INTEGER, .values = sizes},
    };
    check(weir_push_columns(session, "trades", columns, 3, 3));

    weir_report report;
    check(weir_finish(session, &report));
    printf("%" PRIu64 " records, %" PRIu64 " rejected\n", report.records, report.rejects);
    weir_session_free(session);
    weir_query_free(query);
    return 0;
}
