package io.nodeplane.cri.runtime;

import io.nodeplane.cri.proto.Cri;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** One attempt to run a container. Times that have not come yet are the epoch. */
public record ContainerAttempt(
        String id,
        String sandboxId,
        String name,
        int number,
        Cri.ContainerState state,
        Instant started,
        Exit exit,
        String image,
        String imageRef,
        Map<String, String> annotations,
        Setup setup) {
    /**
     * How the runtime has set the container up.
     *
     * @param messageFile the host path of its termination message; empty if there is none
     * @param recursivelyReadOnly the paths of the mounts that are
     * @param user empty if the runtime does not say
     */
    public record Setup(String messageFile, Set<String> recursivelyReadOnly, Optional<Cri.ContainerUser.Linux> user) {
        public static final Setup UNKNOWN = new Setup("", Set.of(), Optional.empty());
    }

    /** Meaningful only once the container has exited. */
    public record Exit(Instant time, int code, String reason, String message) {}

    public boolean isRunning() {
        return state == Cri.ContainerState.RUNNING;
    }

    public boolean hasExited() {
        return state == Cri.ContainerState.EXITED && !neverStarted();
    }

    /** A start that was cancelled, because the agent died during the call, is no failure of the container's. */
    public boolean neverStarted() {
        return state == Cri.ContainerState.CREATED
                || (exit.reason().equals("StartError") && exit.message().contains("context canceled"));
    }

    /** A container that the runtime has lost track of may still be running. */
    public boolean mayBeRunning() {
        return !hasExited() && !neverStarted();
    }

    public boolean succeeded() {
        return hasExited() && exit.code() == 0;
    }

    /** A copy with the termination message appended to the runtime's exit message. */
    public ContainerAttempt withMessage(String words) {
        Exit told = new Exit(
                exit.time(),
                exit.code(),
                exit.reason(),
                exit.message().isEmpty() ? words : exit.message() + ": " + words);
        return new ContainerAttempt(
                id, sandboxId, name, number, state, started, told, image, imageRef, annotations, setup);
    }

    public String annotation(String key) {
        return annotations.getOrDefault(key, "");
    }
}
