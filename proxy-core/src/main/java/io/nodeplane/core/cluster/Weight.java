package io.nodeplane.core.cluster;

import java.util.Optional;

/**
 * How large a share each endpoint of a slice gets, relative to the Service's others.
 *
 * @param rejected the text of an annotation that was not a valid weight, in which case the value is the default
 */
public record Weight(int value, Optional<String> rejected) {
    public static final String ANNOTATION = "nodeplane.io/weight";
    public static final int LARGEST = 65_535;
    public static final Weight DEFAULT = new Weight(1, Optional.empty());

    public static Weight parse(String text) {
        int value = text.strip().matches("[0-9]{1,5}") ? Integer.parseInt(text.strip()) : 0;
        return value >= 1 && value <= LARGEST
                ? new Weight(value, Optional.empty())
                : new Weight(DEFAULT.value(), Optional.of(text));
    }
}
