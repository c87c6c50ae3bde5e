package io.nodeplane.daemon.log;

import java.util.logging.LogManager;

/** The JDK's own manager drops every handler when a signal comes, and with them all that a stop has to say. */
public final class LastingLogManager extends LogManager {
    /** Set it to this class's name before the first use of any logger. */
    public static final String PROPERTY = "java.util.logging.manager";

    @Override
    public void reset() {}
}
