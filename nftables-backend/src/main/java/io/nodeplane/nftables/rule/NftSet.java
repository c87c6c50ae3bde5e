package io.nodeplane.nftables.rule;

import static java.util.stream.Collectors.joining;

import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** A named set or, if it has data, a map. */
public record NftSet(String name, List<FieldType> key, List<FieldType> data, Kind kind) {
    /** How many entries a {@link Kind#DYNAMIC} set holds. The kernel allocates ahead only for the low 16 bits of this, which are 0. */
    public static final int DYNAMIC_SIZE = 1 << 20;

    public static final Duration LIFETIME = Duration.ofMinutes(3);

    public enum Kind {
        PLAIN,
        /** Each element counts the packets that it has matched. */
        COUNTED,
        /** Packets add the elements, which expire. */
        DYNAMIC,
        /** Each element expires {@link NftSet#LIFETIME} after it was added. */
        EXPIRING
    }

    public static NftSet of(String name, List<FieldType> key) {
        return new NftSet(name, key, List.of(), Kind.PLAIN);
    }

    public boolean isMap() {
        return !data.isEmpty();
    }

    /** An integer has no size as a type, so nft needs an expression to stand for it. */
    public boolean needsTypeof() {
        return key.contains(FieldType.INTEGER);
    }

    /** What stands between the braces of its declaration. */
    public String definition() {
        return (needsTypeof() ? "typeof " : "type ")
                + print(key)
                + (isMap() ? " : " + print(data) : "")
                + switch (kind) {
                    case PLAIN -> ";";
                    case COUNTED -> "; counter;";
                    case EXPIRING -> "; flags timeout; timeout " + LIFETIME.toSeconds() + "s;";
                    case DYNAMIC -> "; size " + DYNAMIC_SIZE + "; flags dynamic,timeout;";
                };
    }

    private String print(List<FieldType> types) {
        return types.stream()
                .map(type -> needsTypeof() ? type.sample() : type.name().toLowerCase(Locale.ROOT))
                .collect(joining(" . "));
    }
}
