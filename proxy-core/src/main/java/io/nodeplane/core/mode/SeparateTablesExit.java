package io.nodeplane.core.mode;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.sync.ModeExit;
import io.nodeplane.core.time.Deadline;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The exit of a mode whose rules stand apart from the present mode's.
 *
 * <p>They are removed only when we take over. Rules that appear later belong to a proxy that is running, and the node
 * may depend on them by now.
 */
public abstract class SeparateTablesExit implements ModeExit {
    private static final Logger log = LoggerFactory.getLogger(SeparateTablesExit.class);
    private static final Duration RETRY = Duration.ofSeconds(30);

    private final Deadline nextTry = new Deadline(System::nanoTime);
    private boolean pending;
    private boolean failed;
    private boolean removed;

    protected abstract boolean rulesExist() throws IOException;

    /** Returns the UDP frontends of the rules. While a mode drains, what it needs must stay. */
    protected abstract Set<IpPort> remove(boolean draining) throws IOException;

    @Override
    public final Set<IpPort> replaced(boolean takingOver, boolean draining) {
        if (takingOver) {
            pending = true;
            removed = false;
        }
        if (!pending || hasReappeared()) {
            return Set.of();
        }
        try {
            Set<IpPort> udpFrontends = remove(draining);
            pending = draining;
            failed = false;
            removed = true;
            return udpFrontends;
        } catch (IOException e) {
            log.warn("Cannot remove the rules of an earlier mode: {}", e.getMessage());
            failed = true;
            nextTry.setAfter(RETRY);
            return Set.of();
        }
    }

    @Override
    public final boolean hasSeparateTables() {
        try {
            return rulesExist();
        } catch (IOException e) {
            log.debug("Cannot look for the rules of another mode: {}", e.getMessage());
            return false;
        }
    }

    @Override
    public final boolean hasReappeared() {
        return removed && hasSeparateTables();
    }

    @Override
    public final boolean runPeriodicWork() {
        return failed && nextTry.renewIfDue(RETRY);
    }
}
