package io.nodeplane.cri.probe;

import static io.nodeplane.document.Unset.or;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** A running container, and the pod's address. The address is empty if the pod has none. */
public record ProbeTarget(String id, Container spec, String ip) {
    /** The probe cannot be made, which says nothing of the container's health. */
    static final class UnaddressableException extends IOException {
        UnaddressableException(String message) {
            super(message);
        }
    }

    /** The host is the pod, unless the probe names another. */
    InetSocketAddress address(@Nullable String host, @Nullable IntOrString port) throws IOException {
        String name = or(host, ip);
        if (name.isEmpty()) {
            throw new UnaddressableException("the pod has no address");
        }
        String text = port == null ? "" : String.valueOf(port.getValue());
        int number = spec.getPorts().stream()
                .filter(each -> text.equals(each.getName()))
                .map(ContainerPort::getContainerPort)
                .findFirst()
                .orElse(text.matches("\\d{1,5}") ? Integer.parseInt(text) : 0);
        if (number < 1 || number > 65535) {
            throw new UnaddressableException("the container has no port \"" + text + '"');
        }
        return InetSocketAddress.createUnresolved(name, number);
    }
}
