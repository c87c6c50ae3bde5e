package io.nodeplane.agent.resource;

import io.fabric8.kubernetes.api.model.Quantity;
import java.util.SortedMap;
import java.util.TreeMap;

/** The names that each size of huge page goes by. */
public final class HugePages {
    private static final String PREFIX = "hugepages-";

    private HugePages() {}

    public static boolean isResource(String name) {
        return name.startsWith(PREFIX);
    }

    /** Such as {@code hugepages-2Mi}. */
    public static String resourceOf(long pageSize) {
        return PREFIX + ResourceList.quantityOf(ResourceList.MEMORY, pageSize);
    }

    /** The page size in the name of a resource, or in a medium such as {@code HugePages-2Mi}. */
    public static long sizeOf(String name) {
        return ResourceList.amountOf(ResourceList.MEMORY, Quantity.parse(name.substring(PREFIX.length())));
    }

    /** The bytes of each page size that the list names. */
    public static SortedMap<Long, Long> bySize(ResourceList resources) {
        SortedMap<Long, Long> bytes = new TreeMap<>();
        resources.byResource().forEach((name, amount) -> {
            if (isResource(name)) {
                bytes.merge(sizeOf(name), amount, Long::sum);
            }
        });
        return bytes;
    }

    public static ResourceList in(ResourceList resources) {
        return resources.only(HugePages::isResource);
    }

    public static long total(ResourceList resources) {
        return bySize(resources).values().stream().mapToLong(Long::longValue).sum();
    }

    /** Such as {@code 2MB}, as the kernel's files and CRI have it. */
    public static String cgroupNameOf(long pageSize) {
        return ResourceList.quantityOf(ResourceList.MEMORY, pageSize).toString().replace('i', 'B');
    }
}
