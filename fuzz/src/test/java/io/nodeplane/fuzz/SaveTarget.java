package io.nodeplane.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.nodeplane.iptables.driver.SnapshotProperties;
import java.io.IOException;

public final class SaveTarget {
    private SaveTarget() {}

    public static void fuzzerTestOneInput(byte[] input) throws IOException {
        SnapshotProperties.anyOutputIsReadOrRefused(input);
        SnapshotProperties.aNeighboursCommentChangesNothing(new String(input, ISO_8859_1));
    }
}
