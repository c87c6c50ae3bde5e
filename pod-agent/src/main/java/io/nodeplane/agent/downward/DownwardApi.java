package io.nodeplane.agent.downward;

import static io.nodeplane.document.Unset.or;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.fabric8.kubernetes.api.model.ObjectFieldSelector;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceFieldSelector;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Resources;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a pod may ask about itself, in a variable or a file. */
public record DownwardApi(NodePod pod, List<String> podIps, List<String> hostIps, ResourceList allocatable) {
    private static final Pattern SUBSCRIPT = Pattern.compile("metadata\\.(labels|annotations)\\['(.*)']");

    public String field(ObjectFieldSelector selector) throws IOException {
        String path = String.valueOf(selector.getFieldPath());
        ObjectMeta metadata = pod.metadata();
        Matcher subscript = SUBSCRIPT.matcher(path);
        if (subscript.matches()) {
            return (subscript.group(1).equals("labels") ? metadata.getLabels() : metadata.getAnnotations())
                    .getOrDefault(subscript.group(2), "");
        }
        return switch (path) {
            case "metadata.name" -> pod.name();
            case "metadata.namespace" -> pod.namespace();
            case "metadata.uid" -> pod.uid();
            case "metadata.labels" -> lines(metadata.getLabels());
            case "metadata.annotations" -> lines(metadata.getAnnotations());
            case "spec.nodeName" -> pod.spec().getNodeName();
            case "spec.serviceAccountName" -> requireNonNullElse(pod.spec().getServiceAccountName(), "");
            case "status.hostIP" -> hostIps.isEmpty() ? "" : hostIps.getFirst();
            case "status.hostIPs" -> String.join(",", hostIps);
            case "status.podIP" -> podIps.isEmpty() ? "" : podIps.getFirst();
            case "status.podIPs" -> String.join(",", podIps);
            default -> throw new IOException("unsupported fieldPath: " + path);
        };
    }

    /** The container is the one that asks, unless the selector names another. */
    public String resource(ResourceFieldSelector selector, String container) throws IOException {
        String name = or(selector.getContainerName(), container);
        Resources resources = Resources.of(
                pod, pod.container(name).orElseThrow(() -> new IOException("container " + name + " not found")));
        String path = String.valueOf(selector.getResource());
        String resource = path.substring(path.indexOf('.') + 1);
        long amount;
        if (path.startsWith("requests.")) {
            amount = resources.requests().get(resource);
        } else if (path.startsWith("limits.")) {
            amount =
                    resources.limits().get(resource) > 0 ? resources.limits().get(resource) : allocatable.get(resource);
        } else {
            throw new IOException("unsupported container resource: " + path);
        }
        long divisor = selector.getDivisor() == null ? 0 : ResourceList.amountOf(resource, selector.getDivisor());
        return Long.toString(
                Math.ceilDiv(amount, divisor > 0 ? divisor : ResourceList.amountOf(resource, new Quantity("1"))));
    }

    private static String lines(Map<String, String> entries) {
        StringJoiner lines = new StringJoiner("\n");
        new TreeMap<>(entries).forEach((key, value) -> {
            String escaped = value.codePoints().mapToObj(DownwardApi::escape).collect(joining());
            lines.add(key + "=\"" + escaped + '"');
        });
        return lines.toString();
    }

    /** As Go quotes a string, which is what readers of these files undo. */
    private static String escape(int character) {
        int named = "\"\\\u0007\b\f\n\r\t\u000b".indexOf(character);
        if (named >= 0) {
            return "\\" + "\"\\abfnrtv".charAt(named);
        }
        if (character < ' ' || character == 0x7f) {
            return "\\x%02x".formatted(character);
        }
        boolean invisible = Character.isISOControl(character)
                || Character.getType(character) == Character.FORMAT
                || (character != ' ' && Character.isSpaceChar(character));
        return invisible && Character.isBmpCodePoint(character)
                ? "\\u%04x".formatted(character)
                : Character.toString(character);
    }
}
