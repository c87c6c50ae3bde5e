package io.nodeplane.cri.worker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.cri.log.LogQuery;
import io.nodeplane.cri.log.LogReader;
import io.nodeplane.cri.log.LogRotation;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.Labels;
import io.nodeplane.cri.runtime.PodState;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;

/** Adds a container's termination message to the attempt that has just exited. */
record TerminationMessages(PodFolders folders, LogRotation.Guard guard) {
    private static final int LONGEST = 4096;
    private static final int LONGEST_FOR_A_POD = 12 << 10;
    private static final int LOG_LINES = 80;
    private static final int LOG_BYTES = 2048;

    /** Attempts that are in {@code known} have their message already. */
    PodState addTo(PodState state, PodState known, NodePod pod) throws InterruptedException {
        List<ContainerAttempt> attempts = new ArrayList<>();
        for (ContainerAttempt attempt : state.attempts()) {
            String message = attempt.hasExited()
                            && !known.attempts().contains(attempt)
                            && pod.container(attempt.name()).isPresent()
                    ? read(pod, attempt)
                    : "";
            int room = Math.min(
                    LONGEST, LONGEST_FOR_A_POD / Math.max(1, pod.containers().size()));
            attempts.add(message.isEmpty() ? attempt : attempt.withMessage(firstBytes(message, room)));
        }
        return new PodState(state.sandboxes(), attempts);
    }

    private String read(NodePod pod, ContainerAttempt attempt) throws InterruptedException {
        try {
            Path file = Path.of(attempt.setup().messageFile());
            // The container cannot replace the file, which is a mount point to it.
            String message = file.startsWith(folders.of(pod.uid())) && Files.isRegularFile(file, NOFOLLOW_LINKS)
                    ? tail(file)
                    : "";
            if (message.isEmpty()
                    && !attempt.succeeded()
                    && attempt.annotation(Labels.MESSAGE_POLICY).equals("FallbackToLogsOnError")) {
                ByteArrayOutputStream log = new ByteArrayOutputStream();
                new LogReader(folders.log(pod, attempt.name(), attempt.number()), guard)
                        .copy(new LogQuery(false, Instant.EPOCH, OptionalLong.of(LOG_LINES), Long.MAX_VALUE), log);
                return new String(
                        Arrays.copyOfRange(log.toByteArray(), Math.max(0, log.size() - LOG_BYTES), log.size()), UTF_8);
            }
            return message;
        } catch (IOException _) {
            return "";
        }
    }

    private static String firstBytes(String text, int most) {
        byte[] bytes = text.getBytes(UTF_8);
        return new String(bytes, 0, Math.min(bytes.length, most), UTF_8);
    }

    private static String tail(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            in.skipNBytes(Math.max(0, Files.size(file) - LONGEST));
            return new String(in.readNBytes(LONGEST), UTF_8);
        }
    }
}
