package io.nodeplane.agent.json;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The fields of an API object that its classes lack. */
public final class UnknownFields {
    private UnknownFields() {}

    /** Returns their paths, with list positions as numbers. */
    public static List<String> removeFrom(Object model) {
        List<String> paths = new ArrayList<>();
        remove(model, "", paths);
        return paths;
    }

    private static void remove(@Nullable Object value, String prefix, List<String> paths) {
        if (value instanceof List<?> list) {
            for (int i = 0; i < list.size(); i++) {
                remove(list.get(i), prefix + i + ".", paths);
            }
        } else if (value != null) {
            ModelLayout.of(value.getClass()).ifPresent(layout -> {
                layout.unknownOf(value).keySet().forEach(name -> paths.add(prefix + name));
                layout.unknownOf(value).clear();
                layout.properties()
                        .forEach(
                                property -> remove(property.field().get(value), prefix + property.name() + ".", paths));
            });
        }
    }
}
