package io.nodeplane.iptables.driver;

import java.io.IOException;

/** The tools ran and turned a line down, as opposed to not getting to judge it. */
public final class RefusedException extends IOException {
    private final String reason;

    public RefusedException(String message, String reason) {
        super(message);
        this.reason = reason;
    }

    /** The tools' own words, without the rule. */
    String reason() {
        return reason;
    }
}
