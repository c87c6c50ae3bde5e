package io.nodeplane.agent.projection;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Service;
import io.nodeplane.agent.spec.NodePod;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** What a pod's variables say of a Service. The address is empty if it has none. */
public record ServiceLink(String namespace, String name, String ip, List<Port> ports) {
    /** The name may be empty. */
    record Port(String name, String protocol, int number) {}

    public static ServiceLink of(Service service) {
        String ip = requireNonNullElse(service.getSpec().getClusterIP(), "");
        return new ServiceLink(
                service.getMetadata().getNamespace().intern(),
                service.getMetadata().getName(),
                ip.equals("None") ? "" : ip,
                service.getSpec().getPorts().stream()
                        .map(port -> new Port(
                                requireNonNullElse(port.getName(), ""),
                                port.getProtocol().intern(),
                                port.getPort()))
                        .toList());
    }

    /** Every pod learns of the API server, unless its own namespace has a Service of that name. */
    static Map<String, String> variablesFor(NodePod pod, Collection<ServiceLink> services) {
        boolean linked = !Boolean.FALSE.equals(pod.spec().getEnableServiceLinks());
        Map<String, String> variables = new TreeMap<>();
        Stream.concat(
                        services.stream()
                                .filter(each -> each.namespace.equals("default") && each.name.equals("kubernetes")),
                        services.stream().filter(each -> linked && each.namespace.equals(pod.namespace())))
                .filter(each -> !each.ip.isEmpty() && !each.ports.isEmpty())
                .forEach(each -> each.addTo(variables));
        return variables;
    }

    private void addTo(Map<String, String> variables) {
        String prefix = shout(name);
        variables.put(prefix + "_SERVICE_HOST", ip);
        variables.put(prefix + "_SERVICE_PORT", Integer.toString(ports.getFirst().number));
        variables.put(prefix + "_PORT", url(ports.getFirst()));
        for (Port port : ports) {
            if (!port.name.isEmpty()) {
                variables.put(prefix + "_SERVICE_PORT_" + shout(port.name), Integer.toString(port.number));
            }
            String link = prefix + "_PORT_" + port.number + "_" + port.protocol;
            variables.put(link, url(port));
            variables.put(link + "_PROTO", port.protocol.toLowerCase(Locale.ROOT));
            variables.put(link + "_PORT", Integer.toString(port.number));
            variables.put(link + "_ADDR", ip);
        }
    }

    private String url(Port port) {
        return port.protocol.toLowerCase(Locale.ROOT) + "://" + (ip.contains(":") ? "[" + ip + "]" : ip) + ":"
                + port.number;
    }

    private static String shout(String name) {
        return name.toUpperCase(Locale.ROOT).replace('-', '_');
    }
}
