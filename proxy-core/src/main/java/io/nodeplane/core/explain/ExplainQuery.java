package io.nodeplane.core.explain;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What an operator asks about. */
public sealed interface ExplainQuery {
    record Named(ObjectName service) implements ExplainQuery {}

    record At(IpPort frontend) implements ExplainQuery {}

    /** The Services of that name, in any namespace. */
    record Called(String name) implements ExplainQuery {}

    /** The Services that have the address, on any port. */
    record WithAddress(IpAddress address) implements ExplainQuery {}

    /** Reads {@code [NAMESPACE/]NAME}, a name as pods look it up, or {@code IP[:PORT]}. */
    static ExplainQuery parse(String text) {
        int slash = text.indexOf('/');
        if (slash > 0 && slash < text.length() - 1) {
            return new Named(new ObjectName(text.substring(0, slash), text.substring(slash + 1)));
        }
        Matcher dns = Pattern.compile("([a-z][a-z\\d-]*)(?:\\.([a-z\\d-]+)(?:\\.svc(?:\\.[a-z\\d.-]*)?)?)?")
                .matcher(text);
        if (dns.matches()) {
            return dns.group(2) == null
                    ? new Called(dns.group(1))
                    : new Named(new ObjectName(dns.group(2), dns.group(1)));
        }
        try {
            boolean hasPort = text.matches("(\\[.*]|[^:]*):[^:]*");
            return hasPort ? new At(IpPort.parse(text)) : new WithAddress(IpAddress.parse(text));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    '"' + text
                            + "\" is neither a Service nor an address, such as web, default/web, 10.96.0.10 or [fd00::a]:53",
                    e);
        }
    }
}
