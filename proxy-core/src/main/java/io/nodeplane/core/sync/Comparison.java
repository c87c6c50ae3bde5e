package io.nodeplane.core.sync;

import java.util.List;

/**
 * What the kernel holds for one Service, beside what its plan asks for. Each line is in the syntax of the kernel's tools.
 *
 * @param unexpected those of the rules that the plan does not ask for
 */
public record Comparison(List<String> rules, List<String> missing, List<String> unexpected) {
    public static final Comparison NOTHING = new Comparison(List.of(), List.of(), List.of());

    public boolean differs() {
        return !missing.isEmpty() || !unexpected.isEmpty();
    }
}
