package io.nodeplane.agent.node;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeStatus;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * The Node's {@code status.volumesInUse}, which keeps the control plane from detaching a disk that may be mounted.
 *
 * <p>A name must be there before its volume is staged, and must go after it is unstaged: a name that stays keeps the disk
 * from every other node.
 */
public final class VolumesInUse {
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);

    private final Supplier<Node> node;
    private final Runnable onChange;
    private final Set<String> wanted = new HashSet<>();

    /** Volumes that an earlier process may have mounted. They stay listed if they are, but are not added. */
    private final Set<String> found = new HashSet<>();

    /** Those that the Node lists, and that no write under way removes. */
    private final Set<String> written = new HashSet<>();

    private Predicate<String> isAccountedFor = _ -> false;

    /** The listener must have the Node's status written, and must not block. */
    public VolumesInUse(Supplier<Node> node, Runnable onChange) {
        this.node = node;
        this.onChange = onChange;
    }

    public synchronized void keep(String name) {
        found.add(name);
    }

    /** Of the names that pass the test, all whose volumes may be mounted have been given to {@link #keep}. The rest can go. */
    public synchronized void dropOthers(Predicate<String> test) {
        isAccountedFor = test;
        onChange.run();
    }

    /** Lists the volume, and returns once the control plane has attached it. */
    public synchronized void awaitAttached(String name) throws IOException, InterruptedException {
        if (wanted.add(name)) {
            onChange.run();
        }
        long end = System.nanoTime() + LONGEST_WAIT.toNanos();
        while (!written.contains(name) || !isAttached(name)) {
            if (end - System.nanoTime() <= 0) {
                throw new IOException(
                        written.contains(name)
                                ? "the control plane has not attached " + name
                                        + " to this node; see its VolumeAttachment"
                                : "cannot add " + name + " to the Node's volumesInUse");
            }
            TimeUnit.NANOSECONDS.timedWait(this, end - System.nanoTime());
        }
    }

    public synchronized void remove(String name) {
        wanted.remove(name);
        found.remove(name);
        onChange.run();
    }

    public synchronized void nodeChanged() {
        notifyAll();
    }

    /** The list to write in place of the old one. */
    synchronized List<String> toWrite(List<String> old) {
        Set<String> names = new TreeSet<>(wanted);
        old.stream()
                .filter(name -> !isAccountedFor.test(name) || found.contains(name))
                .forEach(names::add);
        written.retainAll(names);
        return List.copyOf(names);
    }

    synchronized void wasWritten(List<String> names) {
        written.addAll(names);
        notifyAll();
    }

    private boolean isAttached(String name) {
        NodeStatus status = node.get().getStatus();
        return status != null && status.getVolumesAttached().stream().anyMatch(volume -> name.equals(volume.getName()));
    }
}
