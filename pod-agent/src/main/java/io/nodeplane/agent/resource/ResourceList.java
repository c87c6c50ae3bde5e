package io.nodeplane.agent.resource;

import io.fabric8.kubernetes.api.model.Quantity;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** An amount of each resource: millicores of CPU, and bytes or counts of the others. What is not listed is zero. */
public record ResourceList(Map<String, Long> byResource) {
    public static final String CPU = "cpu";
    public static final String MEMORY = "memory";
    public static final String STORAGE = "ephemeral-storage";
    public static final String PODS = "pods";
    public static final String PIDS = "pid";
    public static final ResourceList NONE = new ResourceList(Map.of());

    private static final BigDecimal LARGEST = BigDecimal.valueOf(Long.MAX_VALUE / 4096);

    public ResourceList {
        byResource = Collections.unmodifiableMap(new TreeMap<>(byResource));
    }

    public static ResourceList of(@Nullable Map<String, Quantity> quantities) {
        Map<String, Long> amounts = new TreeMap<>();
        if (quantities != null) {
            quantities.forEach((resource, quantity) -> amounts.put(resource, amountOf(resource, quantity)));
        }
        return new ResourceList(amounts);
    }

    /** The quantity as a number, rounded up, and capped so that no sum over a node overflows. */
    public static long amountOf(String resource, Quantity quantity) {
        BigDecimal amount = quantity.getNumericalAmount()
                .scaleByPowerOfTen(resource.equals(CPU) ? 3 : 0)
                .min(LARGEST)
                .max(LARGEST.negate());
        // Rounding a value such as 1e-99999999 would compute that many digits.
        return amount.abs().compareTo(BigDecimal.ONE) < 0
                ? Math.max(amount.signum(), 0)
                : amount.setScale(0, RoundingMode.CEILING).longValue();
    }

    /** The amount in the API's canonical form, so that a status compares equal to the one that the server returns. */
    public static Quantity quantityOf(String resource, long amount) {
        if (resource.equals(CPU)) {
            return new Quantity(amount % 1000 == 0 ? Long.toString(amount / 1000) : amount + "m");
        }
        int power = amount == 0 || isExtended(resource) ? 0 : Math.min(Long.numberOfTrailingZeros(amount) / 10, 4);
        return new Quantity(
                (amount >> (10 * power)) + List.of("", "Ki", "Mi", "Gi", "Ti").get(power));
    }

    /** Extended resources, such as a device plugin's, have a domain in their names. */
    public static boolean isExtended(String resource) {
        return resource.contains("/");
    }

    public long get(String resource) {
        return byResource.getOrDefault(resource, 0L);
    }

    public ResourceList with(String resource, long amount) {
        return overriddenBy(new ResourceList(Map.of(resource, amount)));
    }

    public ResourceList only(Predicate<String> resources) {
        Map<String, Long> kept = new TreeMap<>(byResource);
        kept.keySet().removeIf(resources.negate());
        return new ResourceList(kept);
    }

    public ResourceList overriddenBy(ResourceList other) {
        return merge(other, (_, theirs) -> theirs);
    }

    public ResourceList plus(ResourceList other) {
        return merge(other, Long::sum);
    }

    public ResourceList max(ResourceList other) {
        return merge(other, Math::max);
    }

    /** Subtracts, never going below zero. The result has only the resources listed here. */
    public ResourceList minus(ResourceList other) {
        Map<String, Long> rest = new TreeMap<>(byResource);
        rest.replaceAll((resource, amount) -> Math.max(0, amount - other.get(resource)));
        return new ResourceList(rest);
    }

    public Map<String, Quantity> toQuantities() {
        Map<String, Quantity> quantities = new TreeMap<>();
        byResource.forEach((resource, amount) -> quantities.put(resource, quantityOf(resource, amount)));
        return quantities;
    }

    private ResourceList merge(ResourceList other, BinaryOperator<Long> how) {
        Map<String, Long> merged = new TreeMap<>(byResource);
        other.byResource.forEach((resource, amount) -> merged.merge(resource, amount, how));
        return new ResourceList(merged);
    }
}
