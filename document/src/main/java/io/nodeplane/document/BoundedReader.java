package io.nodeplane.document;

import java.io.FilterReader;
import java.io.IOException;
import java.io.Reader;

/** The scanner holds a whole value in memory before it shows it, so only its reader can stop a huge one. */
final class BoundedReader extends FilterReader {
    private int sinceValue;

    BoundedReader(Reader text) {
        super(text);
    }

    void startValue() {
        sinceValue = 0;
    }

    @Override
    public int read(char[] buffer, int offset, int length) throws IOException {
        if (sinceValue > DocumentLimits.VALUE_MEBIBYTES << 20) {
            throw new IOException(
                    "a value or a run of comments here is longer than " + DocumentLimits.VALUE_MEBIBYTES + " MiB");
        }
        int count = super.read(buffer, offset, length);
        sinceValue += Math.max(0, count);
        return count;
    }
}
