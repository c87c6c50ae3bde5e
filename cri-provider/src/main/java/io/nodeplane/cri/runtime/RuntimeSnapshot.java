package io.nodeplane.cri.runtime;

import static java.util.stream.Collectors.toSet;

import io.nodeplane.cri.proto.Cri;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Everything in the runtime at one moment, without the details. */
public record RuntimeSnapshot(List<Cri.Sandboxes.Item> sandboxes, List<Cri.Containers.Item> containers) {
    public static final RuntimeSnapshot NOTHING = new RuntimeSnapshot(List.of(), List.of());

    /** The UIDs of the pods with a sandbox or container that differs between the two snapshots. */
    Set<String> podsChangedSince(RuntimeSnapshot earlier) {
        Set<Item> now = items();
        Set<Item> before = earlier.items();
        return Stream.concat(now.stream(), before.stream())
                .filter(item -> now.contains(item) != before.contains(item))
                .map(Item::podUid)
                .collect(toSet());
    }

    Set<String> runningIds() {
        var ready = readySandboxes().map(Cri.Sandboxes.Item::getId);
        var live = containers.stream().filter(each -> each.getState() != Cri.ContainerState.EXITED);
        return Stream.concat(ready, live.map(Cri.Containers.Item::getId)).collect(toSet());
    }

    Stream<Cri.Sandboxes.Item> readySandboxes() {
        return sandboxes.stream().filter(each -> each.getState() == Cri.SandboxState.READY);
    }

    private record Item(String podUid, String id, int state) {}

    private Set<Item> items() {
        Set<Item> items = new HashSet<>();
        sandboxes.forEach(each -> items.add(new Item(each.getMetadata().getUid(), each.getId(), each.getStateValue())));
        containers.forEach(each ->
                items.add(new Item(each.getLabelsOrDefault(Labels.POD_UID, ""), each.getId(), each.getStateValue())));
        return items;
    }
}
