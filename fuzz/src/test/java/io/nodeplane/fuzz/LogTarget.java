package io.nodeplane.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.nodeplane.cri.log.LogProperties;
import java.io.IOException;

public final class LogTarget {
    private LogTarget() {}

    public static void fuzzerTestOneInput(byte[] input) throws IOException {
        LogProperties.aFileReadsTheSameInTwoParts(input);
        LogProperties.whatAContainerPrintsComesBack(new String(input, ISO_8859_1));
    }
}
