package io.nodeplane.fuzz;

import io.nodeplane.core.source.ListProperties;

public final class ListTarget {
    private ListTarget() {}

    public static void fuzzerTestOneInput(byte[] input) {
        ListProperties.anyItemIsReadOrRefused(input);
    }
}
