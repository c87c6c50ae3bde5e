package io.nodeplane.cri.csi;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.cri.proto.Csi;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * A PersistentVolume that pods of this node use, or have used. It is staged once, and unstaged after its last pod.
 *
 * <p>Unstaging has a thread of its own, so a pod's deletion does not wait for it.
 */
final class SharedVolume {
    private final VolumeId id;
    private final SharedVolumes owner;
    private final CsiDrivers drivers;
    private final Loop loop;

    /** Staging and unstaging take the write lock, and the calls for one pod the read lock. */
    private final ReadWriteLock calls = new ReentrantReadWriteLock();

    private final Set<Staging> perhapsStaged = ConcurrentHashMap.newKeySet();
    private final Set<Staging> surelyStaged = ConcurrentHashMap.newKeySet();

    SharedVolume(VolumeId id, SharedVolumes owner, CsiDrivers drivers) {
        this.id = id;
        this.owner = owner;
        this.drivers = drivers;
        this.loop = new Loop("unstage the volume " + id.uniqueName(), this::unstageIfUnused);
    }

    void start() {
        loop.start();
    }

    void wake() {
        loop.wake();
    }

    /** An earlier process has left a record there. */
    void found(Staging staging) {
        perhapsStaged.add(staging);
    }

    /** Makes the call, unless it has succeeded before. */
    void stage(Staging staging, VolumeData data, Job.Work call) throws IOException, InterruptedException {
        if (surelyStaged.contains(staging)) {
            return;
        }
        under(calls.writeLock(), () -> {
            if (!surelyStaged.contains(staging)) {
                perhapsStaged.add(staging);
                boolean isNew = data.writeTo(staging.dataFolder());
                // Looking at a mount that has gone bad would hang or fail, and only the driver can mend it.
                if (Mounts.at(staging.path()).isEmpty()) {
                    Directories.make(staging.path(), 0750);
                }
                CsiCalls.recorded(isNew, call, () -> {
                    staging.remove();
                    perhapsStaged.remove(staging);
                });
                surelyStaged.add(staging);
            }
        });
    }

    /** Runs one pod's call, which must not overlap the staging. */
    void use(Job.Work call) throws IOException, InterruptedException {
        under(calls.readLock(), call);
    }

    /** Runs a call that must overlap no other. */
    void useAlone(Job.Work call) throws IOException, InterruptedException {
        under(calls.writeLock(), call);
    }

    private Duration unstageIfUnused() throws IOException, InterruptedException {
        if (owner.isUnused(id)) {
            under(calls.writeLock(), () -> {
                for (Staging staging : perhapsStaged) {
                    CsiDriver driver = drivers.get(id.driver());
                    unstageUnlessWanted(driver, staging);
                }
            });
            if (owner.forgetIf(id, perhapsStaged::isEmpty)) {
                loop.stop();
            }
        }
        return Loop.WHEN_WOKEN;
    }

    /** In this order, a pod that comes meanwhile either keeps the volume staged, or waits to stage it again. */
    private void unstageUnlessWanted(CsiDriver driver, Staging staging) throws IOException, InterruptedException {
        surelyStaged.remove(staging);
        if (!owner.isUnused(id)) {
            return;
        }
        if (driver.can(Csi.Capabilities.Type.STAGE_UNSTAGE_VOLUME)) {
            driver.unstage(id, staging.path());
        }
        staging.remove();
        perhapsStaged.remove(staging);
    }

    private static void under(Lock lock, Job.Work work) throws IOException, InterruptedException {
        lock.lockInterruptibly();
        try {
            work.run();
        } finally {
            lock.unlock();
        }
    }
}
