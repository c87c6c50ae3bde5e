package io.nodeplane.agent.admission;

import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.NodeSelector;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.PodSpec;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Which nodes a pod or a volume may be on. */
public final class NodeAffinities {
    private NodeAffinities() {}

    public static boolean match(PodSpec pod, ObjectMeta node) {
        return node.getLabels().entrySet().containsAll(pod.getNodeSelector().entrySet())
                && Optional.ofNullable(pod.getAffinity())
                        .map(Affinity::getNodeAffinity)
                        .map(NodeAffinity::getRequiredDuringSchedulingIgnoredDuringExecution)
                        .stream()
                        .allMatch(selector -> match(selector, node));
    }

    public static boolean match(NodeSelector selector, ObjectMeta node) {
        return selector.getNodeSelectorTerms().stream().anyMatch(term -> match(term, node));
    }

    private static boolean match(NodeSelectorTerm term, ObjectMeta node) {
        return !(term.getMatchExpressions().isEmpty() && term.getMatchFields().isEmpty())
                && term.getMatchExpressions().stream()
                        .allMatch(rule -> holds(rule, node.getLabels().get(rule.getKey())))
                && term.getMatchFields().stream().allMatch(rule -> holds(rule, node.getName()));
    }

    private static boolean holds(NodeSelectorRequirement rule, @Nullable String value) {
        return switch (String.valueOf(rule.getOperator())) {
            case "In" -> value != null && rule.getValues().contains(value);
            case "NotIn" -> value == null || !rule.getValues().contains(value);
            case "Exists" -> value != null;
            case "DoesNotExist" -> value == null;
            case "Gt" -> compare(value, rule.getValues()) > 0;
            case "Lt" -> compare(value, rule.getValues()) < 0;
            default -> false;
        };
    }

    /** Compares as numbers. Returns zero unless the value and the one bound are both numbers. */
    private static int compare(@Nullable String value, List<String> bound) {
        try {
            return value == null || bound.size() != 1
                    ? 0
                    : Long.compare(Long.parseLong(value), Long.parseLong(bound.getFirst()));
        } catch (NumberFormatException _) {
            return 0;
        }
    }
}
