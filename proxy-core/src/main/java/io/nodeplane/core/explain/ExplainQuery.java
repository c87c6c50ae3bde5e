package io.nodeplane.core.explain;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpPort;

/** What an operator asks about. */
public sealed interface ExplainQuery {
    record Named(ObjectName service) implements ExplainQuery {}

    record At(IpPort frontend) implements ExplainQuery {}

    /** Reads {@code NAMESPACE/NAME} or {@code IP:PORT}. */
    static ExplainQuery parse(String text) {
        int slash = text.indexOf('/');
        if (slash > 0 && slash < text.length() - 1) {
            return new Named(new ObjectName(text.substring(0, slash), text.substring(slash + 1)));
        }
        try {
            return new At(IpPort.parse(text));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    '"' + text
                            + "\" is neither NAMESPACE/NAME nor IP:PORT, such as default/web, 10.96.0.10:53 or [fd00::a]:53",
                    e);
        }
    }
}
