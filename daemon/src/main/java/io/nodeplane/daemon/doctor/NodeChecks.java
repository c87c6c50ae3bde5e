package io.nodeplane.daemon.doctor;

import io.nodeplane.core.mode.Check;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.ProxySettings;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** What the proxy needs of its Node, which is given as the API server's JSON. */
final class NodeChecks {
    private NodeChecks() {}

    /** {@code families} is empty if the host's IP families are not known. */
    static void run(JsonNode node, ProxySettings settings, List<IpFamily> families, Check check) {
        if (node.isMissingNode()) {
            check.warning(
                    "there is no Node named " + settings.nodeName() + ", so no endpoint may count as local",
                    "pass the Node's name as --hostname-override");
        }
        if (settings.localDetector() instanceof LocalDetector.NodeCidr
                && node.at("/spec/podCIDRs").isEmpty()) {
            check.error(
                    "the Node has no podCIDRs, which the proxy waits for",
                    "have the controller manager allocate them, or change --detect-local-mode");
        }
        node.at("/status/addresses")
                .valueStream()
                .filter(address -> address.path("type").asString("").equals("InternalIP"))
                .map(address -> address.path("address").asString("").contains(":") ? IpFamily.IPV6 : IpFamily.IPV4)
                .findFirst()
                .filter(primary -> !families.isEmpty() && !families.contains(primary))
                .ifPresent(primary -> check.error(
                        "the Node's primary address is " + primary + ", which this host cannot proxy",
                        "enable that family"));
    }
}
