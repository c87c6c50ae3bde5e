package io.nodeplane.cri.volume;

import io.nodeplane.agent.host.Programs;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** A block device that is to hold a file system. */
record Disk(Path device) {
    private static final Duration TIMEOUT = Duration.ofMinutes(30);
    private static final int BLKID_FOUND_NOTHING = 2;
    private static final int FSCK_LEFT_ERRORS = 4;

    /** Formats the device if it is provably blank, and otherwise has its file system checked. */
    void prepare(String type, boolean readOnly) throws IOException {
        if (!type.matches("[a-z][a-z\\d]*")) {
            throw new IOException("fsType \"" + type + "\" is not the name of a file system");
        }
        if (!isBlank()) {
            if (!readOnly) {
                check();
            }
        } else if (readOnly) {
            throw new IOException(device + " has no file system, and a read-only volume is not formatted");
        } else if (type.matches("ext[234]")) {
            Programs.run(TIMEOUT, "mkfs." + type, "-F", "-m0", device.toString());
        } else {
            Programs.run(TIMEOUT, "mkfs." + type, device.toString());
        }
    }

    private boolean isBlank() throws IOException {
        // blkid gives the same status for a device that it cannot read.
        try (InputStream start = Files.newInputStream(device)) {
            if (start.readNBytes(1 << 20).length == 0) {
                throw new IOException(device + " has no size");
            }
        }
        Programs.Result probe = Programs.attempt(TIMEOUT, List.of("blkid", "-p", "-o", "export", device.toString()));
        if (probe.status() == BLKID_FOUND_NOTHING && probe.output().isEmpty()) {
            return true;
        }
        if (probe.status() != 0) {
            throw probe.failure();
        }
        // Of a blank partition it still tells the entry in its disk's table.
        return probe.output().lines().allMatch(line -> line.matches("(DEVNAME|PART_ENTRY_\\w+)=.*"));
    }

    private void check() throws IOException {
        Programs.Result result = Programs.attempt(TIMEOUT, List.of("fsck", "-a", device.toString()));
        if (result.status() == FSCK_LEFT_ERRORS) {
            throw result.failure();
        }
    }
}
