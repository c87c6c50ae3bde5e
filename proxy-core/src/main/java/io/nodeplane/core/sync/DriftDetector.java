package io.nodeplane.core.sync;

import java.io.IOException;
import java.util.Optional;

/** Finds out whether another program has changed what a {@link Backend} wrote. Only the sync thread calls it. */
public interface DriftDetector {
    /** Looks for a flush, at next to no cost. If there is a sign of one, the audit that it returns will tell. */
    Optional<Audit> quickCheck() throws IOException;

    /** An audit of everything that we wrote. */
    Audit audit();
}
