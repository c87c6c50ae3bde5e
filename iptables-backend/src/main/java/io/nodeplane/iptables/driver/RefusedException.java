package io.nodeplane.iptables.driver;

import java.io.IOException;

/** The tools ran and rejected a line, as opposed to failing before they got to it. */
public final class RefusedException extends IOException {
    private final String reason;

    public RefusedException(String message, String reason) {
        super(message);
        this.reason = reason;
    }

    /** The tools' error message, without the rule. */
    String reason() {
        return reason;
    }
}
