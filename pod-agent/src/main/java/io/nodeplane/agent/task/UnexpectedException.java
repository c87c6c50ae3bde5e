package io.nodeplane.agent.task;

import java.io.IOException;

/** A bug that ended a {@link Job}. It is checked, so that whoever retries or carries on after a failure does so here too. */
public final class UnexpectedException extends IOException {
    public UnexpectedException(Throwable cause) {
        super(Failures.describe(cause), cause);
    }
}
