package io.nodeplane.core.sync;

import java.io.IOException;
import java.util.Optional;

/** Finds out whether another program has changed what a {@link Backend} wrote. Only the sync thread calls it. */
public interface DriftDetector {
    /** Looks for signs of a flush, at almost no cost. If there is one, returns an audit that will confirm it. */
    Optional<Audit> quickCheck() throws IOException;

    /** An audit of everything that we wrote. */
    Audit audit();

    /** A quick check and its follow-up, both on the caller's thread. Returns the drift that they find. */
    default Optional<String> checkNow() throws IOException {
        Optional<Audit> suspicion = quickCheck();
        return suspicion.isEmpty() ? Optional.empty() : suspicion.get().read().drift();
    }
}
