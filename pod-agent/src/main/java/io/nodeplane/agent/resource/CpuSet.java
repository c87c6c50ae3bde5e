package io.nodeplane.agent.resource;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The numbers of some CPUs or NUMA nodes, as the kernel's cpusets have them. */
public record CpuSet(List<Integer> ids) {
    public static final CpuSet EMPTY = new CpuSet(List.of());

    private static final Pattern RANGE = Pattern.compile("(\\d{1,5})(?:-(\\d{1,5}))?");

    public CpuSet {
        ids = ids.stream().distinct().sorted().toList();
    }

    public static CpuSet of(IntStream ids) {
        return new CpuSet(ids.boxed().toList());
    }

    public static CpuSet of(int id) {
        return new CpuSet(List.of(id));
    }

    /** Reads a list such as {@code 0-3,8}. Empty if the text is none. */
    public static Optional<CpuSet> parse(String text) {
        List<Integer> ids = new ArrayList<>();
        for (String part : text.isBlank() ? new String[0] : text.split(",", -1)) {
            Matcher range = RANGE.matcher(part.strip());
            if (!range.matches()) {
                return Optional.empty();
            }
            int first = Integer.parseInt(requireNonNull(range.group(1)));
            int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
            if (last < first) {
                return Optional.empty();
            }
            IntStream.rangeClosed(first, last).forEach(ids::add);
        }
        return Optional.of(new CpuSet(ids));
    }

    public IntStream stream() {
        return ids.stream().mapToInt(Integer::intValue);
    }

    public int size() {
        return ids.size();
    }

    public boolean isEmpty() {
        return ids.isEmpty();
    }

    public boolean contains(int id) {
        return Collections.binarySearch(ids, id) >= 0;
    }

    public boolean containsAll(CpuSet other) {
        return other.stream().allMatch(this::contains);
    }

    public CpuSet union(CpuSet other) {
        return of(IntStream.concat(stream(), other.stream()));
    }

    public CpuSet intersection(CpuSet other) {
        return of(stream().filter(other::contains));
    }

    public CpuSet minus(CpuSet other) {
        return of(stream().filter(id -> !other.contains(id)));
    }

    @Override
    public String toString() {
        StringJoiner text = new StringJoiner(",");
        for (int first : stream().filter(id -> !contains(id - 1)).toArray()) {
            int last = first;
            while (contains(last + 1)) {
                last++;
            }
            text.add(last == first ? Integer.toString(first) : first + "-" + last);
        }
        return text.toString();
    }
}
