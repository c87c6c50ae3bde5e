package io.nodeplane.conntrack;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TableUsageTest {
    @ParameterizedTest
    @CsvSource({"949, 1000, false", "950, 1000, true", "2000, 1000, true", "2000, 0, false"})
    void aTableIsFullFromWhereTheKernelEvicts(long entries, long limit, boolean full) {
        assertThat(new TableUsage(entries, limit).isFull()).isEqualTo(full);
    }
}
