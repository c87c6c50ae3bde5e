package io.nodeplane.agent.config;

import io.fabric8.kubernetes.api.model.Taint;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads the flags that describe the Node. A complaint starts with the flag's name. */
final class NodeFlags {

    private static final Pattern TAINT =
            Pattern.compile("([^=:]+)(?:=([^=:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)");

    /** NodeRestriction refuses a Node with any other label in Kubernetes' own domains. */
    private static final Pattern ALLOWED_RESERVED_LABEL = Pattern.compile("(.+\\.)?(kubelet|node)\\.kubernetes\\.io/.*"
            + "|(beta\\.)?kubernetes\\.io/(hostname|os|arch|instance-type)"
            + "|(topology|failure-domain\\.beta)\\.kubernetes\\.io/(zone|region)");

    private NodeFlags() {}

    static Map<String, String> labels(Map<String, String> labels) throws IOException {
        for (String label : labels.keySet()) {
            if (label.matches("(.+\\.)?(kubernetes|k8s)\\.io/.*")
                    && !ALLOWED_RESERVED_LABEL.matcher(label).matches()) {
                throw new IOException(
                        "--node-labels: a node may not give itself the label " + label + "; set it with kubectl");
            }
        }
        return labels;
    }

    static List<Taint> taints(List<String> texts) throws IOException {
        List<Taint> taints = new ArrayList<>();
        for (String text : texts) {
            Matcher taint = TAINT.matcher(text);
            if (!taint.matches()) {
                throw new IOException(
                        "--register-with-taints: \"" + text + "\" is not a taint such as key=value:NoSchedule");
            }
            taints.add(new Taint(taint.group(3), taint.group(1), null, taint.group(2)));
        }
        return taints;
    }

    static List<InetAddress> addresses(String text) throws IOException {
        try {
            List<InetAddress> ips = Stream.of(text.split(",", -1))
                    .map(String::strip)
                    .filter(ip -> !ip.isEmpty())
                    .map(InetAddress::ofLiteral)
                    .toList();
            if (ips.stream().map(ip -> ip instanceof Inet6Address).distinct().count() == ips.size()) {
                return ips;
            }
        } catch (IllegalArgumentException _) {
            // Reported below.
        }
        throw new IOException("--node-ip: \"" + text + "\" must be one address, or one IPv4 and one IPv6 address");
    }
}
