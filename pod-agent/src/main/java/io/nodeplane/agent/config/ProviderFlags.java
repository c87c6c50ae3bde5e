package io.nodeplane.agent.config;

import io.fabric8.kubernetes.api.model.Quantity;
import io.nodeplane.agent.resource.ResourceList;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * The flags that say what runs the pods, and on which Nodes. A flag that was not given is empty.
 *
 * @param secondNode whether the machine has a kubelet too, with a Node of another name
 */
public record ProviderFlags(
        String name, String path, OptionalInt simulatedNodes, boolean secondNode, Map<String, String> capacity) {
    public static final ProviderFlags NONE = new ProviderFlags("", "", OptionalInt.empty(), false, Map.of());

    private static final int MOST_SIMULATED_NODES = 5000;

    AgentSettings.Provider read(String nodeName) throws IOException {
        String chosen = name.isEmpty() ? AgentSettings.Provider.CRI : name;
        boolean builtIn = Set.of(AgentSettings.Provider.CRI, AgentSettings.Provider.SIMULATED)
                .contains(chosen);
        require(
                chosen.matches("[a-z\\d]([a-z\\d-]{0,61}[a-z\\d])?"),
                "--pod-provider: \"" + name + "\" must be lower-case letters, digits and dashes");
        require(
                builtIn || !path.isEmpty(),
                "--pod-provider: " + name + " is neither cri nor simulated; name its jar with --pod-provider-path");
        require(
                !builtIn || path.isEmpty(),
                "--pod-provider-path needs --pod-provider, with the name of the provider in that jar");
        require(
                simulatedNodes.isEmpty() || chosen.equals(AgentSettings.Provider.SIMULATED),
                "--simulated-nodes needs --pod-provider=simulated");
        int count = simulatedNodes.orElse(1);
        require(
                count >= 1 && count <= MOST_SIMULATED_NODES,
                "--simulated-nodes: must be from 1 to " + MOST_SIMULATED_NODES);
        return new AgentSettings.Provider(
                chosen,
                Optional.of(path).filter(given -> !given.isEmpty()).map(Path::of),
                simulatedNodes.isEmpty()
                        ? List.of(nodeName)
                        : IntStream.rangeClosed(1, count)
                                .mapToObj(i -> nodeName + "-" + i)
                                .toList(),
                secondNode,
                amounts());
    }

    private ResourceList amounts() throws IOException {
        ResourceList amounts = ResourceList.NONE;
        for (Map.Entry<String, String> entry : capacity.entrySet()) {
            String resource = entry.getKey();
            require(
                    Set.of(ResourceList.CPU, ResourceList.MEMORY, ResourceList.STORAGE)
                                    .contains(resource)
                            || ResourceList.isExtended(resource),
                    "--node-capacity: " + resource
                            + " is not cpu, memory, ephemeral-storage or a resource such as example.com/gpu");
            try {
                amounts = amounts.with(resource, ResourceList.amountOf(resource, Quantity.parse(entry.getValue())));
            } catch (IllegalArgumentException | ArithmeticException e) {
                throw new IOException(
                        "--node-capacity: \"" + entry.getValue() + "\" is not a quantity such as 2 or 4Gi", e);
            }
            require(amounts.get(resource) > 0, "--node-capacity: " + resource + " must be more than zero");
        }
        return amounts;
    }

    private static void require(boolean holds, String complaint) throws IOException {
        if (!holds) {
            throw new IOException(complaint);
        }
    }
}
