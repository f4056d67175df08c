// Publishes readings into the ring that the argument names, for `weir` to read.

#include <stdio.h>

#include "weir.h"

int main(int count, char **arguments) {
    weir_ring *ring;
    weir_error *error = weir_ring_open(count > 1 ? arguments[1] : "readings.ring", 1 << 20,
                                       "sensor,level", &ring);
    for (int n = 0; n < 1000 && !error; n++) {
        char record[32];
        int length = snprintf(record, sizeof record, "s%d,%d", n % 2, n);
        error = weir_ring_publish(ring, record, (size_t)length);
    }
    weir_ring_close(ring);
    if (error) {
        fprintf(stderr, "%s\n", weir_error_message(error));
        weir_error_free(error);
        return 1;
    }
    return 0;
}
