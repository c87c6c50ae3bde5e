package io.nodeplane.cri.worker;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.cri.plan.ContainerNotes;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;

/** One pod's {@link ContainerNotes}, by container. Its actions write them, and its worker reads them. */
final class ReasonCache {
    private final Map<String, ContainerNotes> notes = new ConcurrentHashMap<>();

    void edit(PodContainer podContainer, UnaryOperator<ContainerNotes> change) {
        notes.compute(podContainer.name(), (_, old) -> change.apply(requireNonNullElse(old, ContainerNotes.NONE)));
    }

    Map<String, ContainerNotes> read() {
        return Map.copyOf(notes);
    }
}
