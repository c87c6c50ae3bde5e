package io.nodeplane.core.sync;

import java.io.IOException;
import java.util.Optional;

/** A comparison of the kernel with what we wrote. Its slow half runs off the sync thread, so changes go on meanwhile. */
@FunctionalInterface
public interface Audit {
    /** The slow half, for any thread. */
    Reading read() throws IOException;

    /** The quick half, for the sync thread. It is dropped if a reconcile has run since the audit began. */
    @FunctionalInterface
    interface Reading {
        /** The first difference that our own writes since the audit began do not explain. */
        Optional<String> drift() throws IOException;
    }

    /** Combines two audits into one, which reports the first drift that either finds. */
    default Audit then(Audit other) {
        return () -> {
            Reading first = read();
            Reading second = other.read();
            return () -> {
                Optional<String> drift = first.drift();
                return drift.isPresent() ? drift : second.drift();
            };
        };
    }

    /** An audit that reads nothing, and reports this drift. */
    static Audit thatFound(String drift) {
        return () -> () -> Optional.of(drift);
    }
}
