package io.nodeplane.agent.pod;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.agent.plan.Notes;
import io.nodeplane.agent.spec.Member;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;

/** One pod's {@link Notes}, by container. Its actions write them, and its worker reads them. */
final class Notebook {
    private final Map<String, Notes> notes = new ConcurrentHashMap<>();

    void edit(Member member, UnaryOperator<Notes> change) {
        notes.compute(member.name(), (_, old) -> change.apply(requireNonNullElse(old, Notes.NONE)));
    }

    Map<String, Notes> read() {
        return Map.copyOf(notes);
    }
}
